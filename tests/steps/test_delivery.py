"""From the outbox to recipients that are dead, choosy, slow or short of room."""

import re
import ssl
import subprocess
import time

import pytest
from aiosmtpd.smtp import AuthResult
from apprise import NotifyBase
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack
from apprise.plugins.telegram import NotifyTelegram
from apprise.plugins.twilio import NotifyTwilio

from airwatch.alerts.channel import Channel
from airwatch.steps.deliver import deliver
from tests.servers import smtp_server
from tests.support import NOON, configure, destination, live_run, sql

SLACK = "slack://T111/B222/SECRETTOKEN"
DISCORD = f"discord://{'1' * 18}/{'t' * 64}"
TELEGRAM = "tgram://123456789:abcdefg_hijklmnop"
TWILIO = f"twilio://AC{'a' * 32}:{'b' * 32}@15550000000"
WORDS = [f"w{number:04}" for number in range(1200)]
LONG = "\n".join(f"{word} µg/m³ <&>" for word in WORDS)


@pytest.fixture(autouse=True)
def services_on_loopback(monkeypatch, slack):
    monkeypatch.setattr(NotifyBase, "throttle", lambda *_, **__: None)
    monkeypatch.setattr(NotifySlack, "webhook_url", slack.url)
    monkeypatch.setattr(NotifyDiscord, "notify_url", slack.url)
    monkeypatch.setattr(NotifyTelegram, "notify_url", f"{slack.url}/bot")
    monkeypatch.setattr(NotifyTwilio, "notify_sms_url", slack.url)


def post(workspace, subject, body="Text", to="all", rule="hotspot", change="open", events=()):
    with workspace.database.write() as con:
        con.execute(
            """INSERT INTO store.outbox (created, rule, change, subject, body, level, events,
                destination, status, rehearsal)
            VALUES (?, ?, ?, ?, ?, 3, ?, ?, 'pending', false)""",
            [NOON, rule, change, subject, body, list(events), to],
        )


def send(workspace):
    run = live_run(workspace, NOON)
    deliver(run)
    return run


def statuses(workspace):
    return [status for (status,) in sql(workspace, "SELECT status FROM alerts ORDER BY id")]


def subjects(mailbox, to="duty"):
    return [mail["Subject"] for mail in mailbox.messages if mail["To"] == f"{to}@example.org"]


def words(posts):
    return re.findall(r"w\d{4}", str(posts))


@pytest.mark.parametrize(
    ("url", "field", "targets"),
    [
        (SLACK, "channel", ["%23archived", "%23duty", "%23public"]),
        (TELEGRAM, "chat_id", ["1000001", "1000002", "1000003"]),
        (TWILIO, "To", ["15551000001", "15551000002", "15551000003"]),
    ],
)
def test_a_dead_recipient_costs_the_others_nothing(workspace, slack, url, field, targets):
    workspace = configure(workspace, destination("all", "/".join([url, *targets])))
    dead, *living = names = [target.removeprefix("%23") for target in targets]

    def got(name):
        return words([each for each in slack.posts if name in str(each[field])])

    slack.on_post = lambda payload: dead in str(payload[field]) and 404
    for number, word in enumerate(WORDS[:2]):
        post(workspace, word, events=[number])
        assert send(workspace).problems
    assert [got(name) for name in living] == [WORDS[:2]] * 2
    stored = str(sql(workspace, "FROM store.outbox"))
    assert not [secret for secret in (*names, url[-12:]) if secret in stored]

    slack.on_post = lambda payload: None
    assert not send(workspace).problems
    assert [got(name) for name in names] == [WORDS[:2]] * 3
    assert statuses(workspace) == ["sent", "sent"]


@pytest.mark.parametrize(
    ("url", "count"),
    [
        ("https://hooks.slack.com/services/T111/B222/TOKEN?to=a,b", 2),
        (f"{SLACK}/%23a/%23a", 1),
        (f"{TWILIO}/15551000001/15551000002/typo", 2),  # alone, a typo would mean the sender
        (f"pover://{'u' * 30}@{'t' * 30}/phone/tablet", 2),
        ("ntfys://ntfy.example.org/north/south", 2),
        ("matrixs://user:secret@example.org/%23north/%23south", 2),
        ("signal://localhost/15550000000/15551000001/15551000002?batch=yes", 2),
        ("json://localhost/north/south", 1),
    ],
)
def test_the_targets_of_a_url_are_its_recipients(workspace, url, count):
    [listed] = configure(workspace, destination("all", url)).config.destinations
    assert len({recipient.key for recipient in Channel(listed, {}).recipients}) == count


def test_taking_a_dead_channel_out_of_the_url_repeats_nothing(workspace, slack):
    workspace = configure(workspace, destination("all", "${CHAT}"))
    slack.on_post = lambda payload: payload["channel"] == "#archived" and 410
    post(workspace, "Smog")
    for channels in ("archived,duty", "duty"):
        (workspace.root / ".env").write_text(f"CHAT={SLACK}?to={channels}")
        send(workspace)
    assert (len(slack.posts), statuses(workspace)) == (1, ["sent"])


def test_an_address_that_release_0_1_0_reached_is_not_mailed_again(workspace, mailbox):
    workspace = configure(workspace, destination("all", mailbox.url("a@example.org,b@example.org")))
    post(workspace, "Smog")
    with workspace.database.write() as con:
        con.execute("UPDATE store.outbox SET reached = ['a@example.org']")
    send(workspace)
    assert [mail["To"] for mail in mailbox.messages] == ["b@example.org"]


def test_a_runs_second_delivery_sends_what_is_new_and_retries_nothing(workspace, mailbox):
    url = mailbox.url("gone@example.org,duty@example.org")
    workspace = configure(workspace, destination("all", url))
    asked = []
    mailbox.refused, mailbox.on_recipient = {"gone@example.org"}, asked.append
    post(workspace, "Advisory", rule="advisory")
    run = send(workspace)
    post(workspace, "Smog")
    deliver(run)
    deliver(run)
    assert subjects(mailbox) == ["Advisory", "Smog"]
    assert asked.count("gone@example.org") == len(run.problems) == 1


def test_a_rejected_warning_blocks_nothing_and_never_follows_its_all_clear(workspace, mailbox):
    url = mailbox.url("choosy@example.org,duty@example.org")
    workspace = configure(workspace, destination("all", url))
    mailbox.on_message = lambda mail: (
        mail["To"].startswith("choosy") and "Smog" in mail["Subject"] and "554 looks like spam"
    )
    post(workspace, "Smog at A", events=[1])
    post(workspace, "Smog at B", events=[2])
    post(workspace, "A is clear", change="clear", events=[1])
    assert send(workspace).problems
    assert subjects(mailbox, "choosy") == ["A is clear"]

    mailbox.on_message = lambda mail: None
    assert not send(workspace).problems
    assert subjects(mailbox, "choosy") == ["A is clear", "Smog at B"]
    assert subjects(mailbox) == ["Smog at A", "Smog at B", "A is clear"]
    assert statuses(workspace) == ["superseded", "sent", "sent"]


@pytest.mark.parametrize(
    ("older", "newer", "still_sent"),
    [
        (("episode", [1]), ("episode", [2]), False),
        (("forecast", []), ("forecast", []), False),
        (("forecast", []), ("episode", [1]), False),
        (("digest", [1]), ("hotspot", [1]), False),
        (("hotspot", [1]), ("hotspot", [2]), False),  # at the same station
        (("hotspot", [1]), ("hotspot", [3]), True),
        (("hotspot", [1]), ("digest", [1]), True),
        (("run", []), ("run", []), True),
    ],
)
def test_which_messages_are_about_the_same_thing(workspace, slack, older, newer, still_sent):
    workspace = configure(workspace, destination("all", SLACK))
    with workspace.database.write() as con:
        con.executemany(
            """INSERT INTO store.events VALUES ($1, 'hotspot', $2, 'pm25', $3, NULL, '', 3, [], '',
                false, $3, $3, $3, '{}', false, NULL)""",
            [[1, "A", NOON], [2, "A", NOON], [3, "B", NOON]],
        )
    for subject, (rule, events) in {"Older": older, "Newer": newer}.items():
        post(workspace, subject, rule=rule, events=events)
    slack.on_post = lambda payload: payload["text"] == "Older" and 400
    send(workspace)
    slack.on_post = lambda payload: None
    send(workspace)
    assert [each["text"] for each in slack.posts] == ["Newer", *["Older"] * still_sent]


def test_an_event_of_a_superseded_warning_is_announced_afresh(workspace, slack):
    workspace = configure(workspace, destination("all", SLACK))
    with workspace.database.write() as con:
        con.execute("INSERT INTO store.told VALUES ('all', 1, 4, false), ('all', 2, 3, false)")
    post(workspace, "A and B", events=[1, 2])
    post(workspace, "A is worse", change="escalate", events=[1])
    slack.on_post = lambda payload: payload["text"] == "A and B" and 400
    send(workspace)
    assert sql(workspace, "SELECT event FROM store.told") == [(1,)]


def test_a_passing_error_does_not_cost_a_warning(workspace, slack):
    workspace = configure(workspace, destination("all", SLACK))
    post(workspace, "Smog", events=[1])
    post(workspace, "Clear", change="clear", events=[1])
    errors = [503]
    slack.on_post = lambda payload: errors and errors.pop()
    assert not send(workspace).problems
    assert [each["text"] for each in slack.posts] == ["Smog", "Clear"]


@pytest.mark.parametrize(
    ("url", "text", "limit"),
    [
        (SLACK, lambda each: each["attachments"][0]["text"], 4000),
        (
            f"{SLACK}?blocks=yes",
            lambda each: each["attachments"][0]["blocks"][1]["text"]["text"],
            3000,
        ),
        (DISCORD, lambda each: each["content"], 2000),
        (f"{TELEGRAM}/1000001", lambda each: each["text"], 4096),
        (f"{TWILIO}/15551000001", lambda each: each["Body"], 160),
    ],
    ids=["slack", "slack blocks", "discord", "telegram", "sms"],
)
def test_a_long_message_arrives_whole_and_no_part_twice(workspace, slack, url, text, limit):
    workspace = configure(workspace, destination("all", url))
    count = min(limit // 4, len(WORDS))
    post(workspace, "Smog", "\n".join(LONG.splitlines()[:count]))
    slack.on_post = lambda payload: len(slack.posts) == 2 and 500
    assert send(workspace).problems
    slack.on_post = lambda payload: None
    assert not send(workspace).problems
    parts = [text(each) for each in slack.posts]
    # Where escaping has made a part too long, Apprise splits it again, in a word if need be.
    assert words(re.sub(r"\s|Smog( \[\d+/\d+\])?", "", "".join(parts))) == WORDS[:count]
    assert max(map(len, parts)) <= limit
    assert "Smog" in str(slack.posts[0])


def test_a_subject_too_long_for_a_title_is_not_lost(workspace, slack):
    workspace = configure(workspace, destination("all", DISCORD))
    post(workspace, " ".join(WORDS[:60]))
    send(workspace)
    assert set(words(slack.posts)) == set(WORDS[:60])


def test_a_long_mail_stays_one(workspace, mailbox):
    workspace = configure(workspace, destination("all", mailbox.url()))
    post(workspace, "Smog", LONG * 2)
    send(workspace)
    [mail] = mailbox.messages
    assert words(mail.get_body("plain").get_content()) == WORDS * 2


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize("mode", ["starttls", "ssl"])
def test_mail_goes_encrypted_to_a_server_that_wants_a_password(workspace, tmp_path, mode):
    files = tmp_path / "certificate", tmp_path / "key"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -out"
    subprocess.run([*make.split(), files[0], "-keyout", files[1]], check=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*files)
    with smtp_server(
        **{"tls_context" if mode == "starttls" else "ssl_context": context},
        auth_required=True,
        auth_require_tls=mode == "starttls",
        authenticator=lambda *given: AuthResult(
            success=given[-1].password == b"right", handled=False
        ),
    ) as mailbox:
        for name, password, verify in (
            ("all", "right", "no"),
            ("wrong password", "wrong", "no"),
            ("unknown certificate", "right", "yes"),
        ):
            url = mailbox.url().replace("mailto://", f"mailtos://user:{password}@")
            workspace = configure(
                workspace, destination(name, f"{url}&mode={mode}&verify={verify}")
            )
            post(workspace, "Smog", "Before\n.\nAfter", to=name)
        send(workspace)
    assert statuses(workspace) == ["sent", "pending", "pending"]
    [mail] = mailbox.messages
    assert "After" in mail.get_body("plain").get_content()


def test_servers_that_take_20_seconds_get_it_once_and_hold_nobody_back(workspace, mailbox, slack):
    with smtp_server() as other:
        mailbox.delays["DATA"] = other.delays["slow@example.org"] = 20
        slack.delay = 6
        urls = [mailbox.url(), other.url("slow@example.org,duty@example.org"), SLACK]
        for name, url in zip("abc", urls, strict=True):
            workspace = configure(workspace, destination(name, url))
            post(workspace, "Smog", to=name)
        arrived, start = [], time.monotonic()
        slack.on_post = other.on_message = lambda _: arrived.append(time.monotonic() - start)
        assert not send(workspace).problems
        send(workspace)
    assert subjects(mailbox) == subjects(other) == subjects(other, "slow") == ["Smog"]
    assert len(slack.posts) == 1
    assert arrived[1] < 15


@pytest.mark.parametrize("setting", ["cto", "rto"])
def test_a_mail_that_was_handed_over_but_not_confirmed_goes_once(workspace, mailbox, setting):
    workspace = configure(workspace, destination("all", f"{mailbox.url()}&{setting}=0.5"))
    mailbox.delays["DATA"] = 5
    post(workspace, "Smog")
    [problem] = send(workspace).problems
    assert "did not confirm" in problem
    assert not send(workspace).problems
    assert subjects(mailbox) == ["Smog"]


def test_a_server_that_hangs_is_waited_for_once_a_run(workspace, mailbox, slack):
    asked = []
    mailbox.delays["duty@example.org"] = slack.delay = 5
    mailbox.on_recipient = slack.on_post = asked.append
    for name, url in {"mail": f"{mailbox.url()}&rto=0.5", "chat": f"{SLACK}?rto=0.5"}.items():
        workspace = configure(workspace, destination(name, url))
        for event in (1, 2):
            post(workspace, "Smog", to=name, events=[event])
    deliver(send(workspace))
    assert len(asked) == 2
    assert statuses(workspace) == ["pending"] * 4
