//! Words and commands for a shell. A command that we suggest must be safe to paste, whoever chose its names.

use std::ffi::OsStr;
use std::path::Path;

use inferprof_profile::Run;

use crate::escape::is_unprintable;

/// Returns `word` as any POSIX shell reads it. Control characters stay as they are, so this is not for showing.
pub fn sh_word(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%".contains(c);
    // Zsh puts a program's path in the place of `=name`.
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Returns `word` for a command that is shown. What cannot be printed is written as `$'\033'`, which bash and zsh
/// read back exactly. No quote occurs inside such a word, so it is harmless in other shells too.
pub fn shell_word(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref();
    if let Some(text) = word.to_str().filter(|text| !text.contains(is_unprintable)) {
        return sh_word(text);
    }
    let mut quoted = String::from("$'");
    for &byte in word.as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || b"-_./ ".contains(&byte) {
            quoted.push(byte.into());
        } else {
            quoted += &format!("\\{byte:03o}");
        }
    }
    quoted + "'"
}

/// Returns `path` as a word that no command takes for a flag.
pub fn path_word(path: &Path) -> String {
    if path.as_os_str().as_encoded_bytes().starts_with(b"-") {
        return shell_word(Path::new(".").join(path));
    }
    shell_word(path)
}

/// Returns the command that `run` recorded, quoted afresh. A stranger's file may hold any text there.
pub(crate) fn recorded_command(run: &Run) -> Option<String> {
    let words = shlex::split(run.command()?).filter(|words| !words.is_empty())?;
    Some(words.iter().map(shell_word).collect::<Vec<_>>().join(" "))
}
