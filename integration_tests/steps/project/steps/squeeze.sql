TRANSLATE(:text, '-_', '')
