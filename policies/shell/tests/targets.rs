//! The contexts and packages of commands, by their text and on a described machine.

use hookward_events::Event;
use hookward_shell::{DescribedMachine, Effects};
use serde_json::{Value, json};

use crate::{LINUX, check, command, run};

fn effects_on(machine: &Value, line: &str) -> Effects {
    let machine: DescribedMachine = serde_json::from_value(machine.clone()).expect("a described machine");
    machine.analyze(&Event { cwd: "/srv/app".into(), ..command("Bash", line) }, &LINUX).effects
}

#[test]
fn the_text_gives_a_context_by_flag_variable_or_switch() {
    let rows = [
        ("kubectl get pods", ""),
        ("kubectl -n web --context prod get pods", "prod"),
        ("kubectl exec web -- tool --context other", ""),
        ("for c in eu us; do helm --kube-context $c list; done", "eu us"),
        ("kubectx prod; sudo kubectl get pods", "prod"),
        ("kubectl config use-context prod", ""),
        ("aws eks update-kubeconfig --name prod && kubectl get pods", "prod"),
        ("kubectl --context $(cat name) get pods", ""),
        ("terraform workspace select prod && terraform apply", "prod"),
        ("terraform workspace select prod && cd other && terraform apply", ""),
        ("env AWS_PROFILE=prod aws s3 ls; aws s3 ls", "prod"),
        ("AWS_PROFILE=prod aws --profile dev s3 ls", "dev"),
        ("(export AWS_PROFILE=prod); aws s3 ls", ""),
        ("aws-vault exec prod -- ./deploy", "prod"),
        ("gcloud --project=shop sql instances list", "shop"),
        ("az account set -s Live; az vm list", "Live"),
        ("psql -hDB.invalid -c 'select 1'", "db.invalid"),
        ("psql 'host=db.invalid password=secret'", "db.invalid"),
        ("PGHOST=db.invalid pg_dump shop", "db.invalid"),
        ("mysql -u root -psecret --host=db.invalid", "db.invalid"),
        ("mongosh mongodb://a.invalid:1,b.invalid:2/shop", "a.invalid b.invalid"),
        ("redis-cli -u rediss://:secret@cache.invalid:6380", "cache.invalid"),
        ("flyway -url=jdbc:postgresql://db.invalid/shop migrate", "db.invalid"),
        ("DATABASE_URL=postgres://db.invalid/shop bin/rails db:migrate", "db.invalid"),
        ("DATABASE_URL=postgres://db.invalid/shop bin/rails routes", ""),
    ];
    check(&rows, |line| run("Bash", line).effects.contexts.join(" "));
}

#[test]
fn no_part_of_a_password_is_taken_for_a_host() {
    for credentials in ["u:pass@", "u:pa@ss@", "u:pa/ss@", "u:pa?ss@", "u:p@a/ss@", "u:pa,ss@", ""] {
        for query in ["", "?password=pa@ss"] {
            let line = format!("psql 'postgres://{credentials}db.invalid:5432/shop{query}'");
            assert_eq!(run("Bash", &line).effects.contexts, ["db.invalid"], "{line}");
        }
    }
}

#[test]
fn the_machine_gives_the_current_context() {
    let machine = json!({
        "variables": {"KUBECONFIG": "/etc/empty:/home/dev/k.yaml", "LIVE": "postgres://u:secret@live.invalid/a"},
        "files": {
            "/etc/empty": "current-context: \"\"\n",
            "~/k.yaml": "\u{feff}contexts:\r\n- name: a\r\ncurrent-context: 'prod-eu' # mind\r\n",
            "k.json": r#"{"current-context": "staging"}"#,
            "infra/.terraform/environment": "live\n",
            "~/.config/gcloud/active_config": "work",
            "~/.config/gcloud/configurations/config_work": "[billing]\nproject = other\n[core]\nproject = shop\n",
            "~/.azure/azureProfile.json": "\u{feff}{\"subscriptions\": [{\"name\": \"Dev\", \"id\": \"1\"},
                {\"name\": \"Live\", \"id\": \"2\", \"isDefault\": true}]}",
            "~/.pg_service.conf": "[shop]\nhost=service.invalid\n",
            "~/.my.cnf": "[client]\nhost = my.invalid\npassword = secret\n",
            ".env": "# DATABASE_URL=postgres://old.invalid/a\nexport DATABASE_URL='mysql://u:secret@env.invalid/a'\n",
        },
    });
    let rows = [
        ("kubectl get pods", "prod-eu"),
        ("kubectl --kubeconfig k.json get pods", "staging"),
        ("KUBECONFIG=k.json helm list", "staging"),
        ("KUBECONFIG=$(mktemp) helm list", ""),
        ("ssh box.invalid kubectl get pods", ""),
        ("cd infra && tofu plan", "live"),
        ("terraform plan", "default"),
        ("aws s3 ls", "default"),
        ("gsutil ls", "shop work"),
        ("az vm list", "Live 2"),
        ("az vm list --subscription 1", "Dev 1"),
        ("psql \"$LIVE\"", "live.invalid"),
        ("psql service=shop", "service.invalid shop"),
        ("mysql shop", "my.invalid"),
        ("pnpm prisma db push", "env.invalid"),
        ("DATABASE_URL=mysql://localhost/a pnpm prisma db push", "localhost"),
    ];
    check(&rows, |line| effects_on(&machine, line).contexts.join(" "));
}

#[test]
fn the_text_gives_packages_by_name() {
    let rows = [
        ("npm i -g A@^1 @s/b@latest c@npm:d@2 ./here user/repo", "npm:a npm:@s/b npm:d"),
        ("npm --prefix web install -w ui a", "npm:a"),
        ("npm i https://registry.npmjs.org/a/-/a-1.0.0.tgz", "npm:a"),
        ("pnpm add -w a; yarn workspace ui add b; bun add -d c", "npm:a npm:b npm:c"),
        ("for p in a b; do npm install $p; done", "npm:a npm:b"),
        ("npx --yes a@1 b -p 3000", "npm:a"),
        ("npx -p a -p b tool; npm exec -- c; bunx d", "npm:a npm:b npm:c npm:d"),
        ("npm create vite@latest app; npm init @s/app; npm init -y", "npm:create-vite npm:@s/create-app"),
        ("npm install --dry-run a; npm run install; npm i $(cat names)", ""),
        ("pip3 install -U 'A_b.C[x,y]>=1,<2' -i https://m.invalid d==1", "pypi:a-b-c pypi:d"),
        (
            "python3.12 -m pip install 'a @ https://m.invalid/a.zip' dist/b_c-1-py3-none-any.whl",
            "pypi:a pypi:b-c",
        ),
        ("python -mpip install a", "pypi:a"),
        ("pip install -e git+https://m.invalid/r#egg=a", "pypi:a"),
        (
            "uv add --dev a; uv pip install b; uv tool install c; poetry add d@^1",
            "pypi:a pypi:b pypi:c pypi:d",
        ),
        ("uvx --from a tool; uvx b@1 check; pipx run c; pipx inject app d", "pypi:a pypi:b pypi:c pypi:d"),
        ("cargo +nightly install a_b --version 1; cargo add c@1 -F x", "cargo:a-b cargo:c"),
        (
            "go get m.invalid/a/...@v1; go run m.invalid/b@v1 m.invalid/c; go run ./cmd",
            "go:m.invalid/a go:m.invalid/b",
        ),
        ("gem install a -v 1 b:2; bundle add c --group dev", "gem:a gem:b gem:c"),
        ("brew install --cask a user/tap/b python@3.12", "brew:a brew:b brew:python"),
    ];
    check(&rows, |line| run("Bash", line).effects.packages.join(" "));
}

#[test]
fn the_machine_gives_packages_from_manifests() {
    let machine = json!({"folders": ["src"], "files": {
        "package.json": r#"{"dependencies": {"a": "^1", "b": "npm:@s/c@1"}, "devDependencies": {"d": "*"}}"#,
        "web/package.json": "not JSON",
        "needs/dev.txt": "# tools\r\n-r base.txt\r\nA_b==1 \\\r\n  --hash=sha256:0\r\n--index-url https://m.invalid\r\n",
        "needs/base.txt": "c ; python_version < '4'  # why\n-r dev.txt\n",
        "pyproject.toml": "[project]\ndependencies = ['a>=1']\n[dependency-groups]\ndev = ['b', {include-group = 'x'}]\n\
                           [tool.poetry.dependencies]\npython = '3'\nc = '1'\n",
        "Cargo.toml": "[dependencies]\na = '1'\nb = {package = 'c_d'}\n[target.'cfg(unix)'.dependencies]\ne = '1'\n",
        "go.mod": "module m.invalid/own\nrequire m.invalid/a v1\nrequire (\n\tm.invalid/b v1 // indirect\n)\n\
                   exclude (\n\tm.invalid/c v1\n)\n",
        "Gemfile": "source 'https://m.invalid'\n# gem 'old'\ngem 'a', '~> 1'\n  gem(\"b\")\n",
        "Brewfile": "tap 'x/y'\nbrew 'a'\ncask \"b\"\n",
    }});
    let rows = [
        ("cd src && npm ci", "npm:a npm:@s/c npm:d"),
        ("yarn --frozen-lockfile", "npm:a npm:@s/c npm:d"),
        ("npm install --prefix web", ""),
        ("npm install e", "npm:e"),
        ("pip install -r needs/dev.txt", "pypi:a-b pypi:c"),
        ("uv sync", "pypi:a pypi:b pypi:c"),
        ("pip install -e '.[dev]'", "pypi:a pypi:b pypi:c"),
        ("cargo build --release", "cargo:a cargo:c-d cargo:e"),
        ("go mod download", "go:m.invalid/a go:m.invalid/b"),
        ("bundle", "gem:a gem:b"),
        ("brew bundle", "brew:a brew:b"),
    ];
    check(&rows, |line| effects_on(&machine, line).packages.join(" "));
}
