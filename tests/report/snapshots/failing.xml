<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="evalharness compare" tests="13" failures="4" errors="0" skipped="3">
  <testsuite name="evalharness" tests="1" failures="0" errors="0" skipped="0">
    <properties>
      <property name="Base" value="`aaaaaaaaaaaa`" />
      <property name="Head" value="`aaaaaaaaaaaa`, with uncommitted changes (dirty)" />
      <property name="Version" value="evalharness 1.x" />
    </properties>
    <testcase classname="evalharness" name="no errors" />
    <system-out>fixtures/new.json: not-frozen-at-base: `new` is not frozen at the base, so it may have been tuned on; it does not gate
  To make it gate, run `evalharness freeze fixtures/new.json` and merge the record.
fixtures/search.json: short-replies: no reply held more than 2 results, though 10 are scored
  Pass `{limit}` on to the searcher. If 2 is what you want to measure, set `limit = 2`.</system-out>
  </testsuite>
  <testsuite name="search" file="fixtures/search.json" tests="4" failures="2" errors="0" skipped="0">
    <properties>
      <property name="standing" value="frozen 2026-01-02 as `evals/search/998bfa84`" />
      <property name="top1" value="0.6666666666666666" />
      <property name="top3" value="1.0" />
      <property name="contamination" value="0.3333333333333333" />
      <property name="mrr" value="0.8333333333333334" />
      <property name="ndcg10" value="0.7601875334318685" />
      <property name="recall10" value="0.5" />
    </properties>
    <testcase classname="search" name="1 cart | total" file="fixtures/search.json" line="3">
      <failure message="regressed: rank 1 → 2; a test file ranks first, excluded by the not-pattern `.spec.`" />
    </testcase>
    <testcase classname="search" name="2 give money back" file="fixtures/search.json" />
    <testcase classname="search" name="3 login" file="fixtures/search.json" line="23" />
    <testcase classname="search" name="gate">
      <failure message="nDCG@10 fell by 0.2398, and the gate allows none" />
    </testcase>
  </testsuite>
  <testsuite name="tickets" file="fixtures/tickets.json" tests="7" failures="2" errors="0" skipped="3">
    <properties>
      <property name="standing" value="frozen 2026-01-02 as `evals/tickets/477bdfc8`" />
      <property name="pass_rate" value="0.3333333333333333" />
    </properties>
    <testcase classname="tickets" name="invoice Invoices go to &lt;billing&gt;" file="fixtures/tickets.json" line="3">
      <failure message="regressed: expected &quot;billing&quot;, got &quot;support&quot;" />
      <system-out>Input: ticket="invoice"</system-out>
    </testcase>
    <testcase classname="tickets" name="parcel route" file="fixtures/tickets.json" line="24">
      <system-out>Input: ticket="parcel"</system-out>
    </testcase>
    <testcase classname="tickets" name="hello route" file="fixtures/tickets.json">
      <system-out>Input: ticket="hello"</system-out>
    </testcase>
    <testcase classname="tickets" name="moody route" file="fixtures/tickets.json" line="62">
      <skipped message="flaky, which does not gate: passed 2 of 2 runs at the base, and 1 of 2 now; expected &quot;support&quot;, got &quot;sales&quot;" />
      <system-out>Input: ticket="moody"</system-out>
    </testcase>
    <testcase classname="tickets" name="vague route" file="fixtures/tickets.json" line="81">
      <skipped message="unchanged, which does not gate: expected &quot;sales&quot;, got &quot;support&quot;" />
      <system-out>Input: ticket="vague"</system-out>
    </testcase>
    <testcase classname="tickets" name="hard route" file="fixtures/tickets.json" line="101">
      <skipped message="unchanged, which does not gate: raised ValueError: cannot tell">Traceback (most recent call last):
  File "app.py", line 7, in route
    raise ValueError("cannot tell")
ValueError: cannot tell</skipped>
      <system-out>Input: ticket="hard"</system-out>
    </testcase>
    <testcase classname="tickets" name="gate">
      <failure message="1 case regressed" />
    </testcase>
  </testsuite>
  <testsuite name="new" file="fixtures/new.json" tests="1" failures="0" errors="0" skipped="0">
    <properties>
      <property name="standing" value="not frozen · `not-frozen-at-base`, so it does not gate" />
      <property name="pass_rate" value="1.0" />
    </properties>
    <testcase classname="new" name="new greet" file="fixtures/new.json" line="3">
      <system-out>Input: "Ann"</system-out>
    </testcase>
  </testsuite>
</testsuites>
