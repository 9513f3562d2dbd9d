<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>urn:phasebench:{{ project | urlencode }}</id>
<title>{{ project | plain }}: confirmed steps</title>
<author><name>phasebench</name></author>
<link href="changes.html"/>
<updated>{{ confirmed | map(attribute="1.confirmed_at") | max | default(0) | moment }}</updated>
{% for series, change in confirmed %}
<entry>
<id>urn:phasebench:{{ change.anchor }}</id>
<title>{{ change.cell | plain }} {{ change.what }} is {{ change.size }} at {{ change.after | plain }}</title>
<link href="changes.html#{{ change.anchor }}"/>
<updated>{{ change.confirmed_at | moment }}</updated>
<summary>{{ change.commit.subject | plain }}. {{ change.why.summary | plain if change.why }} Evidence: {{ change.evidence | plain }}. Series {{ series.title | plain }}.</summary>
</entry>
{% endfor %}
</feed>
