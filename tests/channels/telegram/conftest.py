"""What is particular to Telegram. What every chat service does is tested in tests/relay."""

from tests.support.bot_service import TelegramService
from tests.support.chat_fixtures import chat_fixtures

api, _shared, desk, phone = chat_fixtures(TelegramService)
