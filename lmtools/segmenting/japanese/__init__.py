"""Japanese words and their readings, by MeCab and Open JTalk."""
