//! `rules new` and `rules schema`: what an author starts from.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Kind {
    /// A rule file
    Rule,
    /// A NAME_tests.yaml file
    Test,
    /// policy.toml
    Policy,
}

impl Kind {
    const fn schema(self) -> &'static str {
        match self {
            Self::Rule => include_str!("../../../docs/schemas/rule.json"),
            Self::Test => include_str!("../../../docs/schemas/test.json"),
            Self::Policy => include_str!("../../../docs/schemas/policy.json"),
        }
    }
}

const FILES: [(&str, &str); 6] = [
    ("policy.toml", include_str!("starter/policy.toml")),
    ("rules/kubeconfig_read.yaml", include_str!("starter/rules/kubeconfig_read.yaml")),
    ("rules/kubeconfig_read_tests.yaml", include_str!("starter/rules/kubeconfig_read_tests.yaml")),
    ("schemas/rule.json", Kind::Rule.schema()),
    ("schemas/test.json", Kind::Test.schema()),
    ("schemas/policy.json", Kind::Policy.schema()),
];

#[derive(Debug, Args)]
pub struct NewArgs {
    /// Where to make it
    #[arg(default_value = "policy")]
    dir: PathBuf,
}

impl NewArgs {
    pub(super) fn run(self, out: &mut impl Write) -> Result<bool> {
        let files = FILES.map(|(name, text)| (self.dir.join(name), text));
        if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
            bail!("{} already exists, so nothing was written. Name another folder.", path.display());
        }
        files.iter().try_for_each(|(path, text)| crate::policy_folder::write_file(path, text))?;
        let dir = self.dir.display();
        writeln!(
            out,
            "Made {dir}, with policy.toml, an example rule and its tests, and schemas for your editor. Next:\n\
             \n  hookward rules test --policy {dir}\
             \n  hookward rules explain --policy {dir} 'cd ~/.kube && cat config'\
             \n  hookward bundle keygen signing.key\
             \n  hookward bundle build {dir} --key signing.key --out policy.bundle"
        )?;
        Ok(true)
    }
}

#[derive(Debug, Args)]
pub struct SchemaArgs {
    #[arg(default_value = "rule")]
    kind: Kind,
}

impl SchemaArgs {
    pub(super) fn run(self, out: &mut impl Write) -> Result<bool> {
        out.write_all(self.kind.schema().as_bytes())?;
        Ok(true)
    }
}
