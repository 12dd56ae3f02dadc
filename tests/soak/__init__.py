"""The real process under traffic and faults, judged by what the fakes and the model saw."""
