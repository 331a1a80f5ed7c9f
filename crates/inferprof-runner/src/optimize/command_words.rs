//! Which files a shell command or a script names.

use std::path::{Component, Path, PathBuf};

/// These characters and white space end a word that may be a path.
const WORD_SEPARATORS: &str = "'\";&|()<>=:,`[]";
/// After one of these words there is no telling what a relative path starts from.
const DIRECTORY_CHANGES: [&str; 5] = ["cd", "pushd", "-C", "--directory", "--chdir"];
/// These programs read a file without its being named.
const IMPLIED_FILES: [(&str, &str); 6] = [
    ("make", "Makefile"),
    ("make", "makefile"),
    ("make", "GNUmakefile"),
    ("just", "justfile"),
    ("nox", "noxfile.py"),
    ("npm", "package.json"),
];

pub struct Words {
    words: Vec<String>,
    /// Relative paths start from this folder.
    folder: PathBuf,
    may_start_anywhere: bool,
}

impl Words {
    pub fn of_command(text: &str, folder: &Path) -> Self {
        let words = text.split(|c: char| c.is_whitespace() || WORD_SEPARATORS.contains(c));
        let mut words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let implied = IMPLIED_FILES
            .iter()
            .filter(|(name, _)| words.contains(name));
        let implied: Vec<_> = implied.map(|(_, file)| *file).collect();
        words.extend(implied);
        Self {
            may_start_anywhere: words.iter().any(|word| DIRECTORY_CHANGES.contains(word)),
            words: words.into_iter().map(Into::into).collect(),
            folder: folder.to_owned(),
        }
    }

    /// A script often joins a file's name to a folder that it works out.
    pub fn of_script(text: &str, folder: &Path) -> Self {
        Self {
            may_start_anywhere: true,
            ..Self::of_command(text, folder)
        }
    }

    /// Returns each word as a path, whether or not there is such a file.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.words.iter().map(|word| joined(&self.folder, word))
    }

    /// Returns whether a word is the folder that holds `file`, or a pattern for files in it.
    pub fn name_folder_of(&self, file: &Path) -> bool {
        let name = file.parent().and_then(Path::file_name);
        self.words.iter().any(|word| {
            let before_pattern = word
                .split_once('*')
                .map(|(start, _)| start.rsplit_once('/').unwrap_or_default().0);
            name.is_some() && Path::new(before_pattern.unwrap_or(word)).file_name() == name
        })
    }

    /// Returns whether a word is the absolute `path`, or that file as a module after `-m`.
    pub fn name(&self, path: &Path) -> bool {
        let is_path = |word: &String| {
            let has_same_name = Path::new(word).file_name() == path.file_name();
            has_same_name && (self.may_start_anywhere || joined(&self.folder, word) == path)
        };
        let runs_as_module = |pair: &[String]| pair[0] == "-m" && is_module(path, &pair[1]);
        self.words.iter().any(is_path) || self.words.windows(2).any(runs_as_module)
    }
}

/// Joins a path as the user would write it to `folder`, without asking the file system.
pub fn joined(folder: &Path, given: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in folder.join(given).components() {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path
}

/// Returns whether `python -m module` may run `file`.
fn is_module(file: &Path, module: &str) -> bool {
    let module = module.replace('.', "/");
    file.ends_with(format!("{module}.py")) || file.ends_with(format!("{module}/__main__.py"))
}
