//! `mitax manual`: the man pages and shell completions, for packages to install.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::storage::{Kind, Output, name_of};

#[derive(clap::Args)]
pub struct ManualArguments {
    /// The directory that stands for /usr/share, such as ~/.local/share.
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
}

const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "mitax"),
    (Shell::Zsh, "zsh/vendor-completions", "_mitax"),
    (Shell::Fish, "fish/vendor_completions.d", "mitax.fish"),
];

pub fn run(arguments: &ManualArguments, mut command: clap::Command) -> anyhow::Result<()> {
    let prepare = |folder: &str, name: &str, kind| {
        let directory = arguments.output.join(folder);
        fs::create_dir_all(&directory)
            .with_context(|| format!("cannot create {}", name_of(&directory)))?;
        Output::prepare(&directory.join(name), kind)
    };
    let mut files = Vec::new();
    let mut pending = vec![command.clone().disable_help_subcommand(true)];
    pending[0].build();
    while let Some(command) = pending.pop() {
        let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
        pending.extend(shown.cloned());
        let (page, mut text) = (Man::new(command), Vec::new());
        page.render(&mut text)?;
        files.push((
            prepare("man/man1", &page.get_filename(), Kind::ManPage)?,
            text,
        ));
    }
    for (shell, folder, name) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "mitax", &mut script);
        files.push((prepare(folder, name, Kind::Completions)?, script));
    }
    for (output, content) in files {
        output.write_bytes(&content)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_command_has_a_page_and_each_shell_completes_the_flags() {
        let directory = tempfile::tempdir().unwrap();
        let output = directory.path().join("share");
        let read = |name: &str| fs::read_to_string(directory.path().join("share").join(name));
        run(&ManualArguments { output }, crate::commands::Cli::command()).unwrap();

        for command in crate::commands::Cli::command().get_subcommands() {
            let page = format!("man/man1/mitax-{}.1", command.get_name());
            assert_eq!(read(&page).is_err(), command.is_hide_set(), "{page}");
        }
        assert!(
            read("man/man1/mitax-run.1")
                .unwrap()
                .contains("web.config.file")
        );
        for (shell, folder, name) in COMPLETIONS {
            let script = read(&format!("{folder}/{name}")).unwrap();
            assert!(script.contains("web.config.file"), "{shell}");
        }
    }

    #[test]
    fn it_replaces_its_own_files_and_writes_nothing_if_another_is_in_the_way() {
        let directory = tempfile::tempdir().unwrap();
        let output = directory.path().to_owned();
        let [page, script] =
            ["man/man1/mitax.1", "zsh/vendor-completions/_mitax"].map(|it| output.join(it));
        let arguments = ManualArguments { output };
        let write = || run(&arguments, crate::commands::Cli::command());
        write().unwrap();
        write().unwrap();

        fs::remove_file(&page).unwrap();
        fs::write(&script, "# My own\n").unwrap();
        assert!(write().is_err() && !page.exists());
        assert_eq!(fs::read_to_string(&script).unwrap(), "# My own\n");
    }
}
