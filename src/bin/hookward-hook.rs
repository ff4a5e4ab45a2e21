fn main() -> std::process::ExitCode {
    hookward_relay::main()
}
