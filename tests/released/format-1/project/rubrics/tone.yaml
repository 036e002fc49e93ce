name: tone
passingThreshold: 0.5
criteria:
  - { name: warm, weight: 1, description: It sounds friendly. }
