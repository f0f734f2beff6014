import pytest

from tm.secrets.config_files import parse
from tm.secrets.redaction import Redactor, secret_values
from tm.secrets.values import secrets_in
from tm.verify.log import HEAD_BYTES, TAIL_BYTES, Log


@pytest.mark.parametrize(
    "text",
    [
        "mysql password=s3cr3tVALUE -h db",
        "export DB_PASSWORD='s3cr3tVALUE'",
        "password: s3cr3tVALUE",
        '{"api_key": "s3cr3tVALUE"}',
        r"{\"client_secret\": \"s3cr3tVALUE\"}",
        "Authorization: Bearer s3cr3tVALUE",
        "Authorization: Basic s3cr3tVALUE==",
        "postgres://me:s3cr3tVALUE@db/shop",
        "curl -u me:s3cr3tVALUE example.com",
        "SECRET_KEY_BASE=s3cr3tVALUE DB_PASS=s3cr3tVALUE",
        "Cookie: session=s3cr3tVALUE; theme=dark",
        "amqp://me:a/b@s3cr3tVALUE@host/vhost",
        "<password>s3cr3tVALUE</password>",
        'API_KEY: Final[str] = "s3cr3tVALUE"',
        "password = b's3cr3tVALUE'",
        'os.environ.setdefault("API_TOKEN", "s3cr3tVALUE")',
        "mysql -uroot -ps3cr3tVALUE shop",
        "the password is s3cr3tVALUE",
        "deploy --token s3cr3tVALUE",
        "ghp" + "_s3cr3tVALUE" + "a" * 25,
        "sk-" + "ant-s3cr3tVALUE" + "a" * 25,
        "xoxb" + "-1234-s3cr3tVALUE",
        "-----BEGIN RSA PRIVATE KEY-----\ns3cr3tVALUE\n-----END RSA PRIVATE KEY-----",
        "eyJhbGciOiJIUzI1NiJ9.s3cr3tVALUE.abcdefghijk",
    ],
)
def test_secrets_are_recognised_by_their_shape(text):
    assert "s3cr3tVALUE" not in Redactor()(text)


@pytest.mark.parametrize(
    "text",
    [
        "def login(password: str, token=None): return check(password)",
        "token = tokens.next()",
        "FAILED tests/test_token.py::test_password_reset - assert 1 == 2",
        "https://example.com:8080/a?b=c",
        "password=$PASSWORD",
        "TOKEN_URL=https://example.com:8080/users/@me",
        "task-runner-for-all-the-things-2",
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert Redactor()(text) == text


def test_values_are_secret_by_name_or_by_length():
    values = {"PORT": "3000", "NODE_ENV": "development", "DB_PASS": "abcd", "URL": "x://u:hunter22@h"}
    assert {text for pair in values.items() for text in secrets_in(*pair)} == {
        "abcd",
        "x://u:hunter22@h",
        "hunter22",
    }
    assert secret_values({"PATH": "/usr/bin:/bin", "PWD": "/some/where"}) == set()


def test_a_dotenv_file_reads_the_same_however_it_was_saved():
    assert parse(b'\xef\xbb\xbfexport A=1\r\n# note\r\nB = "two words"\r\n') == {"A": "1", "B": "two words"}


def test_a_line_of_base64_is_not_taken_for_a_key_name():
    assert parse(b"c2VjcmV0dmFsdWU=\nsecretword\nEMPTY=\n") == {"EMPTY": ""}


@pytest.mark.parametrize("place", [HEAD_BYTES - 8, 2 * TAIL_BYTES - 8])
def test_a_capped_log_never_holds_part_of_a_secret(place):
    output = bytearray(b"filler.\n" * (3 * TAIL_BYTES // 8))
    output[place : place + 16] = b"SECRETXXYYSECRET"
    log = Log()
    log.add(output)
    text = log.text(Redactor(["SECRETXXYYSECRET"]))
    assert "SECRET" not in text
    assert "dropped" in text
