fn main() -> std::process::ExitCode {
    hookward_cli::main()
}
