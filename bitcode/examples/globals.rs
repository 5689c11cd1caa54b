//! Lists the globals and the inline asm of a bitcode file: `cargo run --example globals FILE`.

use asmlens_bitcode::BitcodeFile;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = std::fs::read(std::env::args_os().nth(1).ok_or("usage: globals FILE")?)?;
    for module in BitcodeFile::parse(&data)?.modules {
        println!("{} for {}", module.producer, module.triple);
        for (id, global) in module.iter_globals() {
            println!("{:?} {}", global.linkage, module.symbol_name(id)?.escape_ascii());
        }
        for found in module.inline_asm()? {
            let function = module[found.function].name.escape_ascii();
            println!("asm in {function}: {}", found.asm.text.escape_ascii());
        }
    }
    Ok(())
}
