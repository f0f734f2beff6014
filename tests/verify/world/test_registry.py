import tomllib

import pytest

from tm.verify.world.registry import credentials, home_files, system_files

URL = "https://example.com/packages"
LOGIN = "https://me:decoy-secret@example.com/packages"
SETTINGS = {
    ".npmrc": f"registry={URL}\r\n//example.com/:_authToken = decoy-secret\r\nprefix=/elsewhere\r\n",
    ".yarnrc": f'registry "{URL}"\n"//example.com/:_authToken" "decoy-secret"\ncache-folder /elsewhere',
    ".yarnrc.yml": f"npmScopes:\n  a: {{npmRegistryServer: '{URL}', npmAuthToken: decoy-secret}}",
    ".config/pip/pip.conf": f"[global]\nextra-index-url =\n    {LOGIN}\ntarget: /elsewhere",
    ".pip/pip.conf": f"\ufeff[global]\nindex-url:{LOGIN}",
    ".config/uv/uv.toml": f'cache-dir = "/elsewhere"\n[[index]]\nurl = "{LOGIN}"',
    ".config/.bunfig.toml": f'[install]\nregistry = {{ url = "{URL}", token = "decoy-secret" }}',
    ".cargo/config.toml": f'[registries.a]\nindex = "{URL}"\ntoken = """\ndecoy-secret"""',
    ".config/go/env": f"GOPROXY={LOGIN},direct\nGOMODCACHE=/elsewhere",
    ".condarc": f"channels: ['{URL}?token=decoy-secret']",
    ".gradle/gradle.properties": f"systemProp.url={URL}\nworkPassword=decoy-\\\nsecret",
    ".m2/settings.xml": '<settings xmlns="urn:example"><localRepository>/elsewhere</localRepository>'
    f"<servers><server><password>decoy-secret</password></server></servers><url>{URL}</url></settings>",
}


def write(project, files):
    for name, text in files.items():
        (project.home / name).parent.mkdir(parents=True, exist_ok=True)
        (project.home / name).write_text(text)
    return {"HOME": str(project.home)}


@pytest.mark.parametrize("name", SETTINGS)
def test_the_registry_passes_and_credentials_only_when_allowed(project, name):
    environ = write(project, {name: SETTINGS[name]})
    stripped, whole = (home_files(environ, credentials=allowed)[name].decode() for allowed in (False, True))
    assert URL in stripped
    assert "decoy" not in stripped
    assert "decoy-secret" in whole
    assert "/elsewhere" not in stripped + whole
    assert "decoy-secret" in credentials(environ)


def test_toml_keeps_its_meaning(project):
    text = '[source."a.b"]\nreplace-with = "é\\"\\n"\n[net]\nretry = 3\noffline = false\n[[a]]\nb = [1.5]'
    written = home_files(write(project, {".cargo/config.toml": text}), credentials=False)
    assert tomllib.loads(written[".cargo/config.toml"].decode()) == tomllib.loads(text)


def test_comments_credential_files_and_broken_files_do_not_pass(project):
    files = {
        ".npmrc": "; _authToken=decoy",
        ".config/uv/uv.toml": 'token = "decoy',
        ".yarnrc.yml": "a: [decoy",
        ".m2/settings.xml": "<a>decoy",
        ".cargo/credentials.toml": '[registries.a]\ntoken = "decoy"',
        ".netrc": "machine example.com password decoy",
        ".gradle/gradle.properties": "anything=decoy",
    }
    assert not home_files(write(project, files), credentials=False).keys() & files.keys()


def test_netrc_gives_only_the_logins_of_registries(project):
    logins = (
        "machine example.com login a password one\nmachine example.org\n password two\ndefault password x"
    )
    environ = write(project, {".netrc": logins}) | {"PIP_INDEX_URL": URL}
    assert home_files(environ, credentials=True)[".netrc"] == b"machine example.com login a password one\n"


def test_a_variable_can_name_the_file(project):
    environ = write(project, {"work.ini": "registry=a\n", ".npmrc": "registry=b\n"})
    environ["npm_config_userconfig"] = str(project.home / "work.ini")
    assert home_files(environ, credentials=False)[".npmrc"] == b"registry=a\n"


def test_settings_inside_a_toolchain_get_a_stand_in_if_they_hold_credentials(project):
    secret, harmless = ".nvm/versions/node/v22/etc/npmrc", "miniconda3/.condarc"
    files = system_files(write(project, {secret: f"registry={LOGIN}", harmless: "channels: [a]"}))
    assert files[project.home / secret] == f"registry={URL}\n".encode()
    assert project.home / harmless not in files


def test_secrets_are_known_in_the_forms_that_tools_print(project):
    settings = "always-auth=true\n_auth=bWU6ZGVjb3ktMQ==\n//example.com/:_authToken=${WORK}"
    environ = write(project, {".npmrc": settings})
    environ |= {"WORK": "decoy-2", "HTTP_PROXY": "http://somebody:decoy%2F3@example.com"}
    found = credentials(environ) - credentials({"HOME": str(project.root)})
    assert found == {"bWU6ZGVjb3ktMQ==", "decoy-1", "decoy-2", "decoy%2F3", "decoy/3"}
