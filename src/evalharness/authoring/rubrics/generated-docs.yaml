name: generated-docs
description: Documentation that a program wrote, read by a developer who is about to use what it describes.
passingThreshold: 0.7

criteria:
  - name: accuracy
    weight: 0.4
    description: Each statement follows from the input. No parameter, default or behaviour is made up.
    examples:
      good: It gives the default of `retries` as 3, as the signature does.
      bad: It describes a `verbose` option that the function does not take.

  - name: completeness
    weight: 0.3
    description: A reader learns what to pass, what comes back and how it can fail.
    examples:
      good: It says that `timeout` is in seconds, and what happens when it runs out.
      bad: It lists the parameters' names and stops there.

  - name: examples
    weight: 0.15
    description: It shows a realistic use, with its result, that would work if pasted.
    examples:
      good: "`slugify('Tea & Cake')` returns `'tea-cake'`."
      bad: "`slugify(foo)`"

  - name: concision
    weight: 0.15
    description: The main point comes first, and no sentence merely repeats a name or fills space.
    examples:
      good: Turns a title into a form that is safe in a URL.
      bad: The slugify function is a function that can be used in order to slugify.
