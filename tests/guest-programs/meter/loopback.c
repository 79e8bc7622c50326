#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "meter.h"

int connect_to_loopback(int port)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	struct timeval patience = { .tv_sec = 30 };
	int server = must(socket(AF_INET, SOCK_STREAM, 0), "create a socket");
	int on = 1;

	must(setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "turn Nagle off");
	must(setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)),
	     "set a timeout");
	must(connect(server, (struct sockaddr *)&address, sizeof(address)), "connect");
	return server;
}
