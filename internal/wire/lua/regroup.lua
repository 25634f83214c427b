
-- regroup(step, arguments...) runs one step, and answers as survey does, with
-- the size and the size that an unseal would leave. A step that does not apply
-- changes nothing. Until a seal is final, `before` is the size that the master
-- had, and `stood` names the seal if it voted: a restart gives it another name.
function ops.regroup(at)
  local SEALED, RETIRED, step = '-1', '-2', ARGV[at]
  local before = size == SEALED and call('HGET', state, 'before')
  local stood = size and not since or before and sits_out_since(call('HGET', state, 'stood'))
  if step == 'probe' then
    -- A write, so that a replica fails before any seal.
    call('HDEL', state, 'none')
    if offered_id ~= '' then
      call('HSET', state, 'id', id)
    end
  elseif step == 'seal' then
    if size ~= SEALED then
      before = size or '0'
      call('HSET', state, 'size', SEALED, 'before', before)
    end
    -- Release 1 tells seals apart by their time alone.
    sit_out(math.max(microseconds(), number_in('since') + 1))
    size, age = SEALED, 0
    if stood then
      call('HSET', state, 'stood', since)
    end
  elseif step == 'unseal' then
    if before then
      call('HSET', state, 'size', before)
      call('HDEL', state, 'before', 'stood', before == '0' and 'size' or 'none')
      if stood and format == '2' then
        mark = since .. ':0' -- the old one is gone, and no client has heard this
        call('HSET', state, 'mark', mark)
      end
      if stood then
        call('HDEL', state, 'since', 'epoch')
        since = false
      end
      size = before
    end
  elseif size == SEALED and sits_out_since(ARGV[at + 1]) and id == ARGV[at + 2] then -- the seal still stands
    call('HDEL', state, 'before', 'stood')
    before = false
    if step == 'open' then
      longest = tonumber(ARGV[at + 5])
      base = math.min(longest, 60000)
      let_in(ARGV[at + 3], ARGV[at + 4], ARGV[at + 6])
    elseif step == 'dismiss' then
      size = RETIRED
      call('HSET', state, 'size', size)
    end
  end
  lower_longest()
  return {NUMBERS, highest(), microseconds(), tonumber(size or 0), tonumber(before or size or 0)}
end
