def echo(text):
    return text
