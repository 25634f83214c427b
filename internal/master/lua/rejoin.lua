-- The two operations by which a master that sits out comes to vote again.

-- hello() does nothing. Its caller wants the state that every reply starts with.
function ops.hello()
  return OK
end

-- survey() answers the highest counter or floor, and the clock.
function ops.survey()
  local highest, fields = floor, call('HGETALL', state)
  for i = 1, #fields, 2 do
    if string.find(fields[i], '^%d') then
      highest = math.max(highest, tonumber(fields[i + 1]))
    end
  end
  return {NUMBERS, highest, microseconds()}
end

-- admit(since, floor, longest)
function ops.admit(at)
  if since ~= tonumber(ARGV[at]) then
    return REFUSED
  end
  floor = math.max(floor, tonumber(ARGV[at + 1]))
  call('HSET', state, 'floor', floor, 'size', group_size)
  raise_longest(ARGV[at + 2])
  call('HDEL', state, 'since')
  since = false
  return OK
end
