def length(output, expected, input):
    return len(output)
