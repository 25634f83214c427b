
-- regroup(step, arguments...) runs one step, and answers as survey does, with
-- the size. A step that does not apply changes nothing.
function ops.regroup(at)
  local SEALED, RETIRED, step = '-1', '-2', ARGV[at]
  if step == 'probe' then
    -- A write, so that a replica fails before any seal.
    call('HDEL', state, 'none')
    if id_field == 'id' then
      call('HSET', state, 'id', id)
    end
  elseif step == 'seal' then
    since, size = math.max(microseconds(), (since or 0) + 1), SEALED
    call('HSET', state, 'format', FORMAT, id_field, id, 'size', size, 'since', since)
  elseif size == SEALED and since == tonumber(ARGV[at + 1]) and id == ARGV[at + 2] then -- the seal still stands
    if step == 'open' then
      longest = tonumber(ARGV[at + 5])
      call('HSET', state, 'longest', longest)
      let_in(ARGV[at + 3], ARGV[at + 4])
    else
      size = RETIRED
      call('HSET', state, 'size', size)
    end
  end
  return {NUMBERS, highest(), microseconds(), tonumber(size or 0)}
end
