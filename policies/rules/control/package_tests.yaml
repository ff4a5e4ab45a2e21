rule_id: control.package
params:
  denied_packages: ["npm:left-pad", "npm:@old/*", "pypi:*-nightly", "pypi:Bad_Name", "go:example.invalid/tool"]
machine:
  files:
    package.json: '{"devDependencies": {"pad": "npm:left-pad@1"}}'
    requirements.txt: "-r more.txt\n"
    more.txt: "TF_Nightly[gpu]>=2\n"
    setup.sh: python3 -m pip install bad.name
match:
  - npm i -D left-pad@1.3.0
  - yarn add pad@npm:left-pad
  - pnpm dlx @old/cli
  - npx -y left-pad
  - npm ci
  - pip install -r requirements.txt
  - uv run --with bad-name script.py
  - go install example.invalid/tool/cmd/tool@latest
  - sh setup.sh
no_match:
  - npm install left-pad-two
  - npm uninstall left-pad
  - npm view left-pad
  - pip install left-pad
  - npm test
