
-- regroup(step, arguments...) runs one step, and answers as survey does, with
-- the size. A step that does not apply changes nothing.
function ops.regroup(at)
  local SEALED, RETIRED, step = '-1', '-2', ARGV[at]
  if step == 'probe' then
    -- A write, so that a replica fails before any seal.
    call('HDEL', state, 'none')
    if offered_id ~= '' then
      call('HSET', state, 'id', id)
    end
  elseif step == 'seal' then
    call('HSET', state, 'size', SEALED)
    -- Release 1 tells seals apart by their time alone.
    sit_out(math.max(microseconds(), number_in('since') + 1))
    size, age = SEALED, 0
  elseif size == SEALED and sits_out_since(ARGV[at + 1]) and id == ARGV[at + 2] then -- the seal still stands
    if step == 'open' then
      longest = tonumber(ARGV[at + 5])
      base = math.min(longest, 60000)
      let_in(ARGV[at + 3], ARGV[at + 4], ARGV[at + 6])
    else
      size = RETIRED
      call('HSET', state, 'size', size)
    end
  end
  lower_longest()
  return {NUMBERS, highest(), microseconds(), tonumber(size or 0)}
end
