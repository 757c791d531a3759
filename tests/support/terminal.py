"""Running `runner` on a pseudo-terminal."""

import os
import pty
import select
import termios
from contextlib import suppress

import click

from tests.support.waiting import wait_until


class Terminal:
    def __init__(self, night, *arguments):
        self._master, self._slave = pty.openpty()
        self.process = night.start(*arguments, stdin=self._slave, stdout=self._slave, stderr=self._slave)
        self.raw = b""
        self._seen = 0

    @property
    def text(self):
        while select.select([self._master], [], [], 0)[0]:
            self.raw += os.read(self._master, 65536)
        return click.unstyle(self.raw.decode(errors="replace"))

    def expect(self, text):
        """Wait for text that comes after whatever was last expected."""
        with suppress(AssertionError):
            wait_until(lambda: text in self.text[self._seen :])
        assert text in self.text[self._seen :], self.text
        self._seen = self.text.index(text, self._seen) + len(text)

    def press(self, key):
        """Once the next menu takes keys: those typed before are thrown away."""
        self.expect("[q] quit")
        wait_until(lambda: not termios.tcgetattr(self._slave)[3] & termios.ICANON)
        self.type(key)

    def type(self, text):
        os.write(self._master, text.encode())

    def finish(self, code=0):
        wait_until(lambda: self.text is not None and self.process.poll() is not None)
        text = self.text
        os.close(self._master)
        os.close(self._slave)
        assert self.process.returncode == code, text
        assert "Traceback" not in text
        return text
