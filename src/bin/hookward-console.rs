fn main() -> std::process::ExitCode {
    hookward_server::main()
}
