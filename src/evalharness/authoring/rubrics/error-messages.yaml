name: error-messages
description: An error message, read by someone who did not write the code and wants to get on with their work.
passingThreshold: 0.7

criteria:
  - name: clarity
    weight: 0.4
    description: A reader can tell what failed and why, without opening the source.
    examples:
      good: "Cannot ship order 1042: it has no delivery address."
      bad: "Bad state."

  - name: actionability
    weight: 0.35
    description: It names a next step that would really help, or the values that would be accepted.
    examples:
      good: "Unknown currency 'EURO'. Use a three-letter code, such as EUR."
      bad: "Something went wrong. Try again."

  - name: context
    weight: 0.15
    description: It points at the field, value or place at fault.
    examples:
      good: "Row 18 of prices.csv: the amount is 'n/a'."
      bad: "A row is not valid."

  - name: discretion
    weight: 0.1
    description: It gives away no password, token, query text or other detail that the reader should not see.
    examples:
      good: "The database refused the login for user 'billing'."
      bad: "Login failed for user 'billing' with password 'opensesame'."
