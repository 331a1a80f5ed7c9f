//! The arguments of one call, checked against the tool's parameters.

use std::fmt::Display;
use std::path::PathBuf;

use inferprof_report::escape;
use serde_json::{Map, Value};

use crate::error::Error;
use crate::folders::Folders;
use crate::parameter::Parameter;

/// An error repeats this many characters of a bad value.
const VALUE_SHOWN: usize = 200;

pub struct Arguments<'a> {
    values: Map<String, Value>,
    pub folders: &'a Folders,
}

impl<'a> Arguments<'a> {
    /// An argument that is null counts as left out, since some clients send every one.
    pub fn check(
        mut values: Map<String, Value>,
        parameters: &[Parameter],
        folders: &'a Folders,
    ) -> Result<Self, Error> {
        values.retain(|_, value| !value.is_null());
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
        if let Some(name) = values.keys().find(|name| !names.contains(&name.as_str())) {
            return Err(Error::UnknownArgument {
                name: escape::shorten(name, VALUE_SHOWN),
                known: names.join(", "),
            });
        }
        for parameter in parameters {
            match values.get(parameter.name) {
                Some(value) => (parameter.kind.check(value))
                    .map_err(|problem| invalid(parameter, value.clone(), problem))?,
                None if parameter.is_required => {
                    return Err(Error::MissingArgument(parameter.name));
                }
                None => {}
            }
        }
        Ok(Self { values, folders })
    }

    /// Returns all the arguments but one.
    pub fn apart_from(&self, parameter: &Parameter) -> Map<String, Value> {
        let mut values = self.values.clone();
        values.remove(parameter.name);
        values
    }

    pub fn is_on(&self, parameter: &Parameter) -> bool {
        self.values.get(parameter.name) == Some(&Value::Bool(true))
    }

    pub fn count(&self, parameter: &Parameter) -> Option<usize> {
        self.values.get(parameter.name)?.as_u64()?.try_into().ok()
    }

    pub fn number(&self, parameter: &Parameter) -> Option<f64> {
        self.values.get(parameter.name)?.as_f64()
    }

    pub fn text(&self, parameter: &Parameter) -> Option<String> {
        self.values.get(parameter.name).map(as_text)
    }

    pub fn texts(&self, parameter: &Parameter) -> Vec<String> {
        match self.values.get(parameter.name) {
            Some(Value::Array(items)) => items.iter().map(as_text).collect(),
            Some(Value::Bool(is_on)) => Vec::from_iter(is_on.then(String::new)),
            single => single.into_iter().map(as_text).collect(),
        }
    }

    pub fn parsed<T, E: Display>(
        &self,
        parameter: &Parameter,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>, Error> {
        Ok(self.all_parsed(parameter, parse)?.pop())
    }

    pub fn all_parsed<T, E: Display>(
        &self,
        parameter: &Parameter,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Vec<T>, Error> {
        let parse = |text: String| parse(&text).map_err(|why| invalid(parameter, text.into(), why));
        self.texts(parameter).into_iter().map(parse).collect()
    }

    /// Returns where the paths that the client named lie in the server's folders.
    pub fn paths(&self, parameter: &Parameter) -> Result<Vec<PathBuf>, Error> {
        let paths = self.texts(parameter);
        if paths.is_empty() && parameter.is_required {
            return Err(Error::MissingArgument(parameter.name));
        }
        if paths.iter().any(String::is_empty) {
            return Err(invalid(parameter, "".into(), "expected a path"));
        }
        paths.iter().map(|path| self.folders.find(path)).collect()
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

fn invalid(parameter: &Parameter, value: Value, problem: impl Display) -> Error {
    Error::InvalidArgument {
        name: parameter.name,
        value: escape::shorten(&value.to_string(), VALUE_SHOWN),
        problem: problem.to_string(),
    }
}
