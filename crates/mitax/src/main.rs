use std::process::ExitCode;

fn main() -> ExitCode {
    if cfg!(target_feature = "crt-static") {
        mitax_measure::use_builtin_name_lookup();
    }
    mitax::main(std::env::args_os())
}
