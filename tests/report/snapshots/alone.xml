<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="evalharness run" tests="13" failures="6" errors="0" skipped="1">
  <testsuite name="evalharness" tests="1" failures="0" errors="0" skipped="0">
    <properties>
      <property name="Head" value="`aaaaaaaaaaaa`, with uncommitted changes (dirty)" />
      <property name="Judge" value="`claude-sonnet-5-6`, 1 call, 0 cached, 100 tokens in, 20 out" />
      <property name="Version" value="evalharness 1.x" />
    </properties>
    <testcase classname="evalharness" name="no errors" />
    <system-out>fixtures/search.json: short-replies: no reply held more than 2 results, though 10 are scored
  Pass `{limit}` on to the searcher. If 2 is what you want to measure, set `limit = 2`.</system-out>
  </testsuite>
  <testsuite name="search" file="fixtures/search.json" tests="4" failures="0" errors="0" skipped="1">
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
      <skipped message="fail, which does not gate: a test file ranks first, excluded by the not-pattern `.spec.`; the right file is 2nd" />
    </testcase>
    <testcase classname="search" name="2 give money back" file="fixtures/search.json" />
    <testcase classname="search" name="3 login" file="fixtures/search.json" />
    <testcase classname="search" name="gate" />
  </testsuite>
  <testsuite name="tickets" file="fixtures/tickets.json" tests="8" failures="6" errors="0" skipped="0">
    <properties>
      <property name="standing" value="frozen 2026-01-02 as `evals/tickets/38ceaaca`" />
      <property name="pass_rate" value="0.2857142857142857" />
      <property name="tone" value="0.5" />
    </properties>
    <testcase classname="tickets" name="invoice Invoices go to &lt;billing&gt;" file="fixtures/tickets.json" line="3">
      <failure message="fail: expected &quot;billing&quot;, got &quot;support&quot;" />
      <system-out>Input: ticket="invoice"</system-out>
    </testcase>
    <testcase classname="tickets" name="parcel route" file="fixtures/tickets.json">
      <system-out>Input: ticket="parcel"</system-out>
    </testcase>
    <testcase classname="tickets" name="hello route" file="fixtures/tickets.json">
      <system-out>Input: ticket="hello"</system-out>
    </testcase>
    <testcase classname="tickets" name="moody route" file="fixtures/tickets.json" line="62">
      <failure message="fail: expected &quot;support&quot;, got &quot;sales&quot;" />
      <system-out>Input: ticket="moody"</system-out>
    </testcase>
    <testcase classname="tickets" name="vague route" file="fixtures/tickets.json" line="81">
      <failure message="fail: expected &quot;sales&quot;, got &quot;support&quot;" />
      <system-out>Input: ticket="vague"</system-out>
    </testcase>
    <testcase classname="tickets" name="hard route" file="fixtures/tickets.json" line="101">
      <failure message="fail: raised ValueError: cannot tell">Traceback (most recent call last):
  File "app.py", line 7, in route
    raise ValueError("cannot tell")
ValueError: cannot tell</failure>
      <system-out>Input: ticket="hard"</system-out>
    </testcase>
    <testcase classname="tickets" name="graded route" file="fixtures/tickets.json" line="120">
      <failure message="fail: tone scored 0.50, below 0.70: kind: A little curt." />
      <system-out>Input: "thanks"
Scores: tone 0.5</system-out>
    </testcase>
    <testcase classname="tickets" name="gate">
      <failure message="5 scenarios failed" />
    </testcase>
  </testsuite>
</testsuites>
