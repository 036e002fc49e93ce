name: api-responses
description: The body of an API response, read by a developer who is writing a client for it.
passingThreshold: 0.7

criteria:
  - name: completeness
    weight: 0.35
    description: It answers the request that was made, with all that a client needs for its next step.
    examples:
      good: A new booking comes back with its id and state. A page of results says how to get the next.
      bad: 'A new booking comes back as {"ok": true}.'

  - name: consistency
    weight: 0.25
    description: Its parts agree with each other and with the request, and like things are named and typed alike.
    examples:
      good: Every key is in one naming style, and the total equals the sum of the lines.
      bad: '{"status": "success", "error": "no such user", "user_id": "7", "teamId": 7}'

  - name: clarity
    weight: 0.25
    description: Names, units and formats can be understood without other documentation.
    examples:
      good: '{"price_cents": 1250, "currency": "EUR", "ships_on": "2030-04-03"}'
      bad: '{"p": 1250, "flag2": 1, "date": "03/04/30"}'

  - name: discretion
    weight: 0.15
    description: It holds no secret, stack trace or personal data that the request did not call for.
    examples:
      good: A profile holds the public name and picture.
      bad: A profile also holds the password's hash.
