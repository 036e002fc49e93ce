<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="evalharness compare" tests="13" failures="0" errors="3" skipped="4">
  <testsuite name="evalharness" tests="1" failures="0" errors="1" skipped="0">
    <properties>
      <property name="Base" value="`aaaaaaaaaaaa`" />
      <property name="Head" value="`aaaaaaaaaaaa`, with uncommitted changes (dirty)" />
      <property name="Version" value="evalharness 1.x" />
    </properties>
    <testcase classname="fixtures/tickets.json" name="unavailable">
      <error message="`tickets`: 1 case got no answer: raised KeyError: 'ROUTER_KEY'">fixtures/tickets.json: unavailable: `tickets`: 1 case got no answer: raised KeyError: 'ROUTER_KEY'
  Set the environment variable ROUTER_KEY.</error>
    </testcase>
  </testsuite>
  <testsuite name="search" file="fixtures/search.json" tests="4" failures="0" errors="0" skipped="1">
    <properties>
      <property name="standing" value="frozen 2026-01-02 as `evals/search/998bfa84`" />
      <property name="top1" value="0.6666666666666666" />
      <property name="top3" value="0.6666666666666666" />
      <property name="contamination" value="0.0" />
      <property name="mrr" value="0.6666666666666666" />
      <property name="ndcg10" value="1.0" />
      <property name="recall10" value="1.0" />
    </properties>
    <testcase classname="search" name="1 cart | total" file="fixtures/search.json" />
    <testcase classname="search" name="2 give money back" file="fixtures/search.json" />
    <testcase classname="search" name="3 login" file="fixtures/search.json" line="23">
      <skipped message="unchanged, which does not gate: no results" />
    </testcase>
    <testcase classname="search" name="gate" />
  </testsuite>
  <testsuite name="tickets" file="fixtures/tickets.json" tests="8" failures="0" errors="2" skipped="3">
    <properties>
      <property name="standing" value="frozen 2026-01-02 as `evals/tickets/89d13f6e`" />
      <property name="pass_rate" value="0.42857142857142855" />
    </properties>
    <testcase classname="tickets" name="invoice Invoices go to &lt;billing&gt;" file="fixtures/tickets.json">
      <system-out>Input: ticket="invoice"</system-out>
    </testcase>
    <testcase classname="tickets" name="parcel route" file="fixtures/tickets.json" line="24">
      <skipped message="unchanged, which does not gate: expected &quot;shipping&quot;, got &quot;support&quot;" />
      <system-out>Input: ticket="parcel"</system-out>
    </testcase>
    <testcase classname="tickets" name="hello route" file="fixtures/tickets.json">
      <system-out>Input: ticket="hello"</system-out>
    </testcase>
    <testcase classname="tickets" name="moody route" file="fixtures/tickets.json">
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
    <testcase classname="tickets" name="keyed route" file="fixtures/tickets.json" line="120">
      <error message="unknown: both sides: raised KeyError: 'ROUTER_KEY'">Traceback (most recent call last):
  File "app.py", line 9, in route
    return os.environ["ROUTER_KEY"]
  File "&lt;frozen os&gt;", line 1, in __getitem__
KeyError: 'ROUTER_KEY'</error>
      <system-out>Input: ticket="keyed"</system-out>
    </testcase>
    <testcase classname="tickets" name="gate">
      <error message="1 case got no answer: raised KeyError: 'ROUTER_KEY'" />
    </testcase>
  </testsuite>
</testsuites>
