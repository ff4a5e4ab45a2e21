fn main() -> std::process::ExitCode {
    hookward_endpoint::main()
}
