// For asv's pages. Their data is escaped, because they insert most of it as HTML. This undoes that
// where they insert it as text.
"use strict";

{
  const marks = { "&lt;": "<", "&gt;": ">", "&quot;": '"', "&amp;": "&" };
  const text = jQuery.fn.text;
  jQuery.fn.text = function (...values) {
    const plain = (value) =>
      typeof value === "string" ? value.replace(/&(lt|gt|quot|amp);/g, (entity) => marks[entity]) : value;
    return text.apply(this, values.map(plain));
  };
}
