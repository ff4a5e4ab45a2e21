//! Programs that say little by themselves: the server is the package, script or image that they are given.
//!
//! Only a launcher's own grammar tells that word from an option's value, which may be a secret.

/// Each list is words with spaces between them.
pub(super) struct Launcher {
    names: &'static str,
    /// Subcommands, and options that take no value.
    lone: &'static str,
    /// Options that take the next word as their value.
    valued: &'static str,
    /// Options whose value is the server.
    naming: &'static str,
    /// Options after which no word names the server: code follows, or a command inside a package.
    closing: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ArgumentRole {
    Lone,
    Valued,
    Naming,
    Closing,
}

const PLAIN: Launcher = Launcher { names: "", lone: "--", valued: "", naming: "", closing: "" };

const LAUNCHERS: &[Launcher] = &[
    Launcher {
        names: "npx pnpx bunx npm pnpm yarn",
        lone: "run exec dlx x -- -y --yes --no --no-install -q --quiet -s --silent --offline --prefer-offline \
               --prefer-online --ignore-existing --ignore-scripts --legacy-peer-deps --no-update-notifier --force \
               --bun --verbose",
        valued: "-p --package --registry --prefix --cache --userconfig --loglevel --node-options -w --workspace \
                 -C --dir --cwd --filter",
        closing: "-c --call",
        ..PLAIN
    },
    Launcher {
        names: "uvx uv pipx",
        lone: "run tool -- -q --quiet -v --verbose -n --no-cache --isolated --offline --refresh --frozen --locked \
               --no-sync --no-project --no-dev --native-tls --active -U --upgrade --script -m --module",
        valued: "--from --spec --with -w --with-editable --with-requirements -p --python --directory --project \
                 --package --extra --group --env-file -i --index --index-url --default-index --extra-index-url \
                 --prerelease --pip-args",
        ..PLAIN
    },
    Launcher {
        names: "node bun tsx",
        lone: "run x -- -y --bun --silent --no-warnings --no-deprecation --enable-source-maps --inspect --watch \
               --experimental-strip-types --experimental-modules --experimental-vm-modules",
        valued: "-r --require --import --loader --env-file --cwd",
        closing: "-e --eval -p --print -pe",
        ..PLAIN
    },
    Launcher {
        names: "deno",
        lone: "run x -- -A --allow-all -q --quiet -N -R -W -E -S --allow-net --allow-read --allow-write --allow-env \
               --allow-run --allow-sys --allow-ffi --no-check --no-lock --no-prompt --node-modules-dir --env-file",
        valued: "-c --config --import-map",
        closing: "eval",
        ..PLAIN
    },
    Launcher {
        names: "python pythonw py",
        lone: "-- -u -B -E -I -O -OO -P -q -s -S -3",
        valued: "-W -X",
        naming: "-m",
        closing: "-c",
    },
    Launcher {
        names: "docker podman",
        lone: "run exec container -- -i -t -it -ti --interactive --tty --rm --init -q --quiet --read-only \
               --privileged -P",
        valued: "-e --env --env-file -v --volume --mount -p --publish --name --network --net -u --user -w \
                 --workdir --entrypoint --platform --pull -l --label --add-host --cap-add --cap-drop \
                 --security-opt -m --memory --cpus -H --host --context --tmpfs --device --gpus",
        ..PLAIN
    },
    Launcher { names: "cmd", lone: "/c /C /k /K /d /D /s /S /q /Q", ..PLAIN },
    Launcher {
        names: "env",
        lone: "-- -i --ignore-environment",
        valued: "-u --unset -C --chdir",
        closing: "-S",
        ..PLAIN
    },
];

fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

impl Launcher {
    /// `stem` is a program's name without its folder, version or extension.
    pub fn named(stem: &str) -> Option<&'static Self> {
        LAUNCHERS.iter().find(|launcher| lists(launcher.names, stem))
    }

    pub fn role(&self, word: &str) -> Option<ArgumentRole> {
        let roles = [
            (self.lone, ArgumentRole::Lone),
            (self.valued, ArgumentRole::Valued),
            (self.naming, ArgumentRole::Naming),
            (self.closing, ArgumentRole::Closing),
        ];
        roles.into_iter().find(|(list, _)| lists(list, word)).map(|(_, role)| role)
    }
}
