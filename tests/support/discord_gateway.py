"""Discord's gateway on loopback: sessions, heartbeats, resuming, and a compressed stream."""

import asyncio
import contextlib
import json
import os
import zlib
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

PRIVILEGED_INTENTS = 1 << 1 | 1 << 8 | 1 << 15


@dataclass(eq=False)
class Session:
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    events: list = field(default_factory=list)
    link: "Link | None" = None

    def dispatch(self, name, data):
        self.events.append({"op": 0, "t": name, "s": len(self.events) + 1, "d": data})
        if self.link:
            self.link.outgoing.put_nowait(self.events[-1])


class Link:
    """One websocket. An int in `outgoing` closes it with that code, and a str goes as it is."""

    def __init__(self, socket):
        self.socket, self.outgoing = socket, asyncio.Queue()
        self.is_silent = False

    async def write(self, compression):
        if compression == "zstd-stream":  # what discord.py asks for from Python 3.14 on
            from compression.zstd import ZstdCompressor

            stream, end = ZstdCompressor(), ZstdCompressor.FLUSH_BLOCK
        else:
            stream, end = zlib.compressobj(), zlib.Z_SYNC_FLUSH
        with contextlib.suppress(ConnectionError):
            while not isinstance(item := await self.outgoing.get(), int):
                if not self.is_silent:
                    data = (item if isinstance(item, str) else json.dumps(item)).encode()
                    packed = stream.compress(data) + stream.flush(end)
                    await self.socket.send_bytes(packed)
            await self.socket.close(code=item)


class Gateway:
    """Its methods run on the server's loop."""

    def __init__(self, token, violations):
        self.url = None
        self.session = None
        self.logins = []
        """"identify" or "resume", for each try."""
        self.refusal = None
        """The close code with which every login ends."""
        self.garbled_hellos = 0
        self.heartbeat_ms = 41_250
        self._token, self._violations = token, violations

    @property
    def link(self):
        return self.session and self.session.link

    def dispatch(self, name, data):
        if self.session:
            self.session.dispatch(name, data)

    def send(self, item):
        if self.link:
            self.link.outgoing.put_nowait(item)

    def end_session(self):
        self.send({"op": 9, "d": False})
        self.session = None

    async def serve(self, request):
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        link = Link(socket)
        writer = asyncio.create_task(link.write(request.query.get("compress")))
        if self.garbled_hellos:
            self.garbled_hellos -= 1
            link.outgoing.put_nowait("<html>")
        link.outgoing.put_nowait({"op": 10, "d": {"heartbeat_interval": self.heartbeat_ms}})
        try:
            while (frame := await socket.receive()).type == WSMsgType.TEXT:
                self._on_payload(link, json.loads(frame.data))
            if frame.data in (1000, 1001) and self.link is link:
                self.session = None
        finally:
            writer.cancel()
            if self.link is link:
                self.session.link = None
        return socket

    def _on_payload(self, link, payload):
        data, reply = payload["d"], link.outgoing.put_nowait
        if payload["op"] == 1:
            return reply({"op": 11})
        self.logins.append({2: "identify", 6: "resume"}[payload["op"]])
        if data["token"] != self._token or self.refusal:
            return reply(self.refusal or 4004)
        if payload["op"] == 2:
            if data["intents"] & PRIVILEGED_INTENTS:
                self._violations.append("a privileged intent")
                return reply(4014)
            self.session = Session(link=link)
            ready = {"session_id": self.session.id, "resume_gateway_url": self.url}
            return self.dispatch("READY", ready)
        if not self.session or data["session_id"] != self.session.id:
            return reply({"op": 9, "d": False})
        if data["seq"] > len(self.session.events):
            return reply(4007)
        for event in self.session.events[data["seq"] :]:
            if event["t"] != "RESUMED":
                reply(event)
        self.session.link = link
        self.dispatch("RESUMED", {})
