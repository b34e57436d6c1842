//! Paths that name a remote file. As in Hadoop's shell, nothing in them is percent-encoded.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crate::error::{InFile, Result, ensure};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Url {
    pub(super) scheme: String,
    /// A bucket, a NameNode or a name service. For HDFS it may be empty.
    pub(super) host: String,
    /// With no slash at either end.
    pub(super) key: String,
}

/// The scheme and what follows its `://`. A single letter is a Windows drive.
fn split_scheme(text: &str) -> Option<(&str, &str)> {
    text.split_once("://")
        .filter(|(scheme, _)| scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

pub(crate) fn is_url(path: &Path) -> bool {
    path.to_str().and_then(split_scheme).is_some()
}

/// The length of the `user:password` that `rest` starts with. AWS's secrets may hold slashes, so a
/// colon that no port follows is taken for the start of one.
fn credentials_len(rest: &str) -> Option<usize> {
    let host = rest.split('/').next()?;
    let has_password =
        host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err() && !port.ends_with(']'));
    if has_password { rest.rfind('@') } else { host.rfind('@') }
}

fn is_supported(scheme: &str) -> bool {
    ["hdfs", "s3", "s3a"].contains(&scheme)
}

/// `text` without the credentials that it holds if it is a URL, or the query that may sign it.
pub(crate) fn without_secrets(text: &str) -> Cow<'_, str> {
    let Some((scheme, rest)) = split_scheme(text) else { return text.into() };
    let (mask, rest) = credentials_len(rest).map_or(("", rest), |len| ("***", &rest[len..]));
    // In the names that are read, a question mark is a wildcard.
    let query = rest.find('?').filter(|&at| !is_supported(scheme) || rest[at..].contains('='));
    format!("{scheme}://{mask}{}{}", &rest[..query.unwrap_or(rest.len())], if query.is_some() { "?***" } else { "" })
        .into()
}

impl Url {
    /// `None` for a local path.
    pub(crate) fn parse(path: &Path) -> Result<Option<Self>> {
        path.to_str()
            .and_then(split_scheme)
            .map(|(scheme, rest)| Self::from_halves(scheme, rest))
            .transpose()
            .in_file(path)
    }

    fn from_halves(scheme: &str, rest: &str) -> Result<Self> {
        ensure!(is_supported(scheme), Unsupported, "only hdfs://, s3:// and s3a:// are read, not {scheme}://");
        ensure!(
            credentials_len(rest).is_none(),
            InvalidArgument,
            "a URL cannot hold credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or HADOOP_USER_NAME"
        );
        let rest = rest.replace(std::path::MAIN_SEPARATOR, "/");
        let (host, key) = rest.split_once('/').unwrap_or((&rest, ""));
        ensure!(scheme == "hdfs" || !host.is_empty(), InvalidArgument, "the URL names no bucket");
        let key = Vec::from_iter(key.split('/').filter(|name| !name.is_empty())).join("/");
        Ok(Self { scheme: scheme.into(), host: host.into(), key })
    }

    pub(crate) fn to_path(&self) -> PathBuf {
        format!("{}://{}/{}", self.scheme, self.host, self.key).into()
    }

    /// The top of the store, and the names that lead down from there.
    pub(crate) fn root_and_names(&self) -> (PathBuf, impl Iterator<Item = &str>) {
        (Self { key: String::new(), ..self.clone() }.to_path(), self.key.split('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_and_nothing_else_is() {
        for (text, shown) in [
            ("s3a://KEY:se/cr+et@bucket/X", "s3a://***@bucket/X"),
            ("s3://KEY:secret@bucket", "s3://***@bucket"),
            ("hdfs://ann@node:8020/X", "hdfs://***@node:8020/X"),
            ("https://host/X?X-Amz-Signature=ab", "https://host/X?***"),
            ("s3://bucket/X?X-Amz-Signature=ab", "s3://bucket/X?***"),
        ] {
            assert_eq!(without_secrets(text), shown);
        }
        for text in
            ["hdfs://node:8020/user/ann@realm/X", "hdfs://[::1]/a@b", "s3://bucket/at=12:30/a@b/part-?", "a@b:c"]
        {
            assert_eq!(without_secrets(text), text);
        }
    }

    #[test]
    fn spare_slashes_do_not_change_a_name() {
        let parsed = |text: &str| Url::parse(Path::new(text)).unwrap().map(|url| url.to_path().into_os_string());
        assert_eq!(parsed("s3a://bucket//a/b c/").unwrap(), "s3a://bucket/a/b c");
        assert_eq!(parsed("hdfs:///user/X").unwrap(), "hdfs:///user/X");
        assert_eq!(parsed("folder/s3://X"), None);
    }
}
