<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nvst {{ results.kind }}" tests="{{ results.summary.total + usize::from(error.is_some()) }}" failures="{{ results.summary.failed }}" errors="{{ usize::from(error.is_some()) }}" time="{{ self::seconds(results.summary.duration_ms.clone()) }}">
{%- for (suite_name, suite) in suites %}
  <testsuite name="{{ suite_name }}" tests="{{ suite.cases.len() }}" failures="{{ suite.failures }}" errors="0" skipped="{{ suite.skipped }}" time="{{ self::seconds(suite.time.clone()) }}" timestamp="{{ results.started_at }}">
  {%- for case in suite.cases %}
    {%- match case %}
    {%- when Case::Ran(test) %}
    <testcase name="{{ self::name(test.id.0, test.description) }}" classname="{{ suite_name }}" time="{{ self::seconds(self::total_time(test)) }}">
      {%- if let Some(proof) = test.proof %}<properties><property name="proof" value="{{ proof.status }}"/></properties>{% endif %}
{%- if test.status == Status::Skipped %}<skipped/>{% endif %}
      {%- for (element, attempt) in self::failures(test) %}
      <{{ element }} type="{{ words::kind(attempt) }}" message="{{ self::message(attempt) }}">{{ self::body(attempt) }}</{{ element }}>
      {%- endfor -%}
    </testcase>
    {%- when Case::Skipped(test) %}
    <testcase name="{{ self::name(test.id.0, test.description) }}" classname="{{ suite_name }}" time="0.000"><skipped message="{{ test.reason }}"/></testcase>
    {%- endmatch %}
  {%- endfor %}
  {%- if let Some(why) = results.stopped_by %}
    <system-err>{{ why }}</system-err>
  {%- endif %}
  </testsuite>
{%- endfor %}
{%- if let Some(why) = error %}
  <testsuite name="nvst" tests="1" failures="0" errors="1" skipped="0" time="0.000" timestamp="{{ results.started_at }}">
    <testcase name="the run as a whole" classname="nvst" time="0.000"><error type="{{ words::verdict(results) }}" message="{{ text::one_line(why, 500) }}">{{ why }}</error></testcase>
  </testsuite>
{% endif -%}
</testsuites>

