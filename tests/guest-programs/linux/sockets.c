// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Work on Unix sockets and on loopback. */
#include <linux/in.h>
#include <linux/net.h>
#include <linux/tcp.h>
#include <net/sock.h>

#include "work.h"

static struct socket *listener, *client, *server;
static struct sockaddr_in address;
static char message[256];

static struct socket *create(int family, int type)
{
	struct socket *socket;

	must(sock_create(family, type, 0, &socket));
	return socket;
}

static struct socket *bound(int type)
{
	struct socket *socket = create(AF_INET, type);

	address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	must(kernel_bind(socket, (struct sockaddr *)&address, sizeof(address)));
	must(kernel_getsockname(socket, (struct sockaddr *)&address));
	return socket;
}

static void connect_client(int type)
{
	client = create(AF_INET, type);
	must(kernel_connect(client, (struct sockaddr *)&address, sizeof(address), 0));
}

static void pass(struct socket *from, struct socket *to)
{
	struct kvec bytes = { message, sizeof(message) };
	struct msghdr sent = {}, received = {};

	must(kernel_sendmsg(from, &sent, &bytes, 1, sizeof(message)));
	must(kernel_recvmsg(to, &received, &bytes, 1, sizeof(message), 0));
}

static void one_way(void)
{
	pass(client, server);
}

static void request_and_reply(void)
{
	pass(client, server);
	pass(server, client);
}

static void pair_unix(int type)
{
	client = create(AF_UNIX, type);
	server = create(AF_UNIX, type);
	must(client->ops->socketpair(client, server));
}

static void pair_unix_stream(void)
{
	pair_unix(SOCK_STREAM);
}

static void pair_unix_datagram(void)
{
	pair_unix(SOCK_DGRAM);
}

static void pair_udp(void)
{
	server = bound(SOCK_DGRAM);
	connect_client(SOCK_DGRAM);
}

static void listen_tcp(void)
{
	listener = bound(SOCK_STREAM);
	must(kernel_listen(listener, 16));
}

static void accept_tcp(void)
{
	connect_client(SOCK_STREAM);
	must(kernel_accept(listener, &server, 0));
	tcp_sock_set_nodelay(client->sk);
	tcp_sock_set_nodelay(server->sk);
}

static void pair_tcp(void)
{
	listen_tcp();
	accept_tcp();
}

static void use_new_connection(void)
{
	accept_tcp();
	request_and_reply();
	/* A reset leaves no socket in TIME_WAIT, so that every round finds the same tables. */
	sock_no_linger(client->sk);
	sock_release(client);
	sock_release(server);
	free_dropped_objects();
}

const struct work socket_work[] = {
	{ "unix-stream", pair_unix_stream, one_way },
	{ "unix-datagram", pair_unix_datagram, request_and_reply },
	{ "udp", pair_udp, one_way },
	{ "tcp", pair_tcp, request_and_reply },
	{ "tcp-connect", listen_tcp, use_new_connection },
	{},
};
