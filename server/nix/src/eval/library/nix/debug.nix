# `lib.debug`. Nothing is printed, so only the forcing is left.
lib: unknown:
with builtins;
with lib;
{
  traceIf = condition: _: seq condition;
  traceVal = id;
  traceValFn = show: value: seq (show value) value;
  traceSeq = deepSeq;
  traceSeqN = _: seq;
  traceValSeq = value: deepSeq value value;
  traceValSeqFn = show: value: deepSeq value (traceValFn show value);
  traceValSeqN = _: id;
  traceValSeqNFn = show: _: traceValFn show;
  traceFnSeqN = _: _: id;
}
