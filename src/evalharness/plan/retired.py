from evalharness.plan.projects import retired_entries as retired_entries
