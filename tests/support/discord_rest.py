"""Discord's REST API on loopback, in a thread, with its limits and injected faults."""

import asyncio
import base64
import json
import math
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.discord_gateway import Gateway
from tests.support.discord_limits import (
    UPLOAD_BYTES,
    ApiError,
    Message,
    Violation,
    check_modal,
    require,
)
from tests.support.loop_thread import LoopThread

BOT = 424242424242424242
TOKEN = base64.b64encode(str(BOT).encode()).decode() + ".Loopbk.Only_0123456789abcdefghijklmnopq"
BOT_USER = {"id": str(BOT), "username": "htmux", "discriminator": "0", "avatar": None, "bot": True}
DIRECT = 9_000_000
"""A direct channel's id is this plus its person's."""
_EPOCH_MS = 1_420_070_400_000


@dataclass
class Interaction:
    id: int
    began: float = field(default_factory=time.monotonic)
    response: int | None = None
    """The type of the first one."""
    told: str = ""
    modal: dict | None = None


class DiscordRest:
    def __init__(self, paced):
        self.sent, self.calls, self.violations = [], [], []
        self.history = defaultdict(list)
        """What people have written, by channel."""
        self.interactions, self.files, self.commands = {}, {}, []
        self.refusals = {}
        """(status, message, code) for each channel that the bot may not write to."""
        self.opened = defaultdict(list)
        """The texts sent to each direct channel that the bot itself opened."""
        self.application = {}
        self.earlier_logins = 0
        self.response_window_s = math.inf
        """Discord's is 3 s, which a busy test machine cannot promise."""
        self.token = TOKEN
        self.gateway = Gateway(TOKEN, self.violations)
        self.faults, self.lasting_faults, self.holds = [], [], {}
        self.is_paused = False
        self.port, self._runner, self._last_id, self._nonces = 0, None, 0, {}
        self._ids, self._buckets, self._most_calls = threading.Lock(), {}, 5 if paced else 10**6
        self._loop = LoopThread()
        self.on_loop = self._loop.call
        self.go_online()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.go_offline()
        self._loop.close()
        assert not self.violations

    def new_id(self):
        with self._ids:
            now = (int(time.time() * 1000) - _EPOCH_MS + 1) << 22
            self._last_id = max(now, self._last_id + 4096)
            return self._last_id

    def go_online(self):
        self.on_loop(self._start)
        self.url = f"http://127.0.0.1:{self.port}"
        self.gateway.url = f"ws://127.0.0.1:{self.port}/gateway"

    def go_offline(self):
        if runner := self._runner:
            self._runner = None
            self.on_loop(runner.cleanup)

    async def _start(self):
        app = web.Application(client_max_size=2 * UPLOAD_BYTES)
        app.router.add_get("/gateway", self.gateway.serve)
        app.router.add_get("/files/{id}", self._route("download", self._download))
        messages = "/channels/{chat}/messages"
        for method, path, call, handler in (
            ("GET", "/users/@me", "log in", lambda body: BOT_USER),
            ("GET", "/oauth2/applications/@me", "log in", self._application),
            ("GET", "/gateway/bot", "find gateway", self._gateway),
            ("PUT", f"/applications/{BOT}/commands", "register", self._register),
            ("POST", "/users/@me/channels", "open", self._open),
            ("GET", "/channels/{chat}", "read", self._channel),
            ("GET", messages, "read", self._read),
            ("POST", messages, "send", self._send),
            ("PATCH", messages + "/{id}", "edit", self._edit),
            ("DELETE", messages + "/{id}", "delete", self._delete),
            ("POST", "/interactions/{id}/{token}/callback", "acknowledge", self._callback),
            ("POST", f"/webhooks/{BOT}/{{token}}", "follow up", self._follow_up),
        ):
            app.router.add_route(method, f"/api/v10{path}", self._route(call, handler))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]

    def _route(self, name, handler):
        async def respond(request):
            try:
                body = await _body(request)
            except ConnectionError:
                return web.Response(status=400)
            call, headers = "upload" if "file" in body else name, {}
            while self.is_paused:
                await asyncio.sleep(0.01)
            hold = self.holds.pop(call, None)
            try:
                self._check(call, request, body, headers)
                status, reply = 200, handler(body, **request.match_info)
            except ApiError as error:
                if isinstance(error, Violation):
                    self.violations.append((call, error.message))
                status, reply = error.status, {"message": error.message, "code": error.code}
                if status == 429:
                    headers |= {"Retry-After": "1", "Via": "1.1 google"}
                    reply["retry_after"] = 1
                reply = error.message if isinstance(error.message, bytes) else reply
            self.calls.append((call, status))
            if hold:
                hold[0].set()
                while not hold[1].is_set():
                    await asyncio.sleep(0.01)
            if not isinstance(reply, bytes):
                reply, headers["Content-Type"] = json.dumps(reply).encode(), "application/json"
            return web.Response(status=status, body=reply, headers=headers)

        return respond

    def _check(self, call, request, body, headers):
        if call == "download":
            require("Authorization" not in request.headers, "the token went to the file server")
        elif request.headers.get("Authorization") != f"Bot {self.token}":
            raise ApiError(401, "401: Unauthorized")
        if chat := request.match_info.get("chat"):
            self._spend((request.method, chat), headers)
            if refusal := call != "read" and self.refusals.get(int(chat)):
                raise ApiError(*refusal)
        if fault := next((it for it in self.faults if it[0] == call), None):
            self.faults.remove(fault)
            raise ApiError(*fault[1])
        if any(it == call and text in str(body) for it, text in self.lasting_faults):
            raise ApiError(500, "500: Internal Server Error")

    def _spend(self, bucket, headers):
        now = time.monotonic()
        ends, used = self._buckets.get(bucket, (0, 0))
        ends, used = self._buckets[bucket] = (ends, used + 1) if now < ends else (now + 5, 1)
        headers["X-RateLimit-Bucket"] = bucket[0]
        headers["X-RateLimit-Limit"] = str(self._most_calls)
        headers["X-RateLimit-Remaining"] = str(max(self._most_calls - used, 0))
        headers["X-RateLimit-Reset-After"] = f"{ends - now:.3f}"
        if used > self._most_calls:
            raise ApiError(429, "You are being rate limited.")

    def _application(self, body):
        texts = dict.fromkeys(("name", "description", "verify_key"), "htmux")
        flags = dict.fromkeys(("bot_public", "bot_require_code_grant"), False)
        return {
            "id": str(BOT),
            "icon": None,
            "owner": BOT_USER,
            **texts,
            **flags,
        } | self.application

    def _gateway(self, body):
        remaining = 1000 - self.earlier_logins - self.gateway.logins.count("identify")
        limit = {"total": 1000, "remaining": remaining, "reset_after": 10**7, "max_concurrency": 1}
        return {"url": self.gateway.url, "shards": 1, "session_start_limit": limit}

    def _register(self, body):
        require(all(0 < len(it["description"]) <= 100 for it in body), "a command's description")
        self.commands = [it["name"] for it in body]
        return body

    def _open(self, body):
        chat = DIRECT + int(body["recipient_id"])
        self.opened.setdefault(chat, [])
        return self._channel({}, chat)

    def _channel(self, body, chat):
        place = {"type": 1} if int(chat) > DIRECT else {"type": 0, "guild_id": "1"}
        return {"id": str(chat), **place}

    def _read(self, body, chat):
        later = [it for it in self.history[int(chat)] if int(it["id"]) > int(body["after"])]
        listed = later[: int(body["limit"])][::-1]
        return [{key: it[key] for key in it if key != "guild_id"} for it in listed]

    def _send(self, body, chat):
        nonce = body.get("nonce", "")
        require(len(nonce) <= 25, "a nonce has at most 25 characters")
        if body.get("enforce_nonce") and nonce in self._nonces:
            return self._nonces[nonce]
        message = Message(int(chat), self.new_id(), file=body.get("file")).show(body)
        message.reply_to = body.get("message_reference", {}).get("message_id")
        require(len((message.file or "  ")[1]) <= UPLOAD_BYTES, "the file is too large")
        if message.chat in self.opened:
            self.opened[message.chat].append(message.text)
        else:
            self.sent.append(message)
        self._nonces[nonce] = as_json(message)
        self.gateway.dispatch("MESSAGE_CREATE", as_json(message))
        return as_json(message)

    def _edit(self, body, chat, id):
        require(body["flags"] == 4, "an edit can change no other flag")
        return as_json(self._message(chat, id).show(body))

    def _delete(self, body, chat, id):
        self._message(chat, id).is_deleted = True
        return b""

    def _message(self, chat, id):
        for message in self.sent:
            if (message.chat, message.id) == (int(chat), int(id)) and not message.is_deleted:
                return message
        raise ApiError(404, "Unknown Message", 10008)

    def _callback(self, body, id, token):
        interaction = self.interactions[token]
        if interaction.response:
            raise ApiError(400, "Interaction has already been acknowledged.", 40060)
        if time.monotonic() - interaction.began > self.response_window_s:
            raise ApiError(404, "Unknown interaction", 10062)
        if body["type"] == 9:
            check_modal(body["data"])
            interaction.modal = body["data"]
        elif body["type"] == 4:
            interaction.told = _private_text(body["data"])
        interaction.response = body["type"]
        return b""

    def _follow_up(self, body, token):
        if not self.interactions[token].response:
            raise ApiError(404, "Unknown Webhook", 10015)
        self.interactions[token].told = _private_text(body)
        return {}

    def _download(self, body, id):
        return self.files[id]


def as_json(message):
    return {
        "id": str(message.id),
        "channel_id": str(message.chat),
        "type": 0,
        "author": BOT_USER,
        "content": message.text,
        "components": message.components,
    }


def _private_text(body):
    require(body["flags"] & 64, "a response is not private")
    return Message(0, 0).show(body).text


async def _body(request):
    if request.content_type != "multipart/form-data":
        return await request.json() if request.can_read_body else dict(request.query)
    form = await request.post()
    body = json.loads(form["payload_json"])
    with form["files[0]"].file as file:
        return body | {"file": (body["attachments"][0]["filename"], file.read())}
