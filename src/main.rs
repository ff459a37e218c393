fn main() -> std::process::ExitCode {
    nvst::main()
}
