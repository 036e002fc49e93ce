from evalharness.plan.run_keys import conditions_of as conditions_of
