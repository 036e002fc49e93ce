"""Code in any language, which the config reaches as a command or over HTTP."""
