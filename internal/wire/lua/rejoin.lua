-- The operations by which a master that sits out comes to vote again.

-- hello() does nothing. Its caller wants the state that every reply starts with.
function ops.hello()
  return OK
end

-- highest returns the highest counter or floor.
local function highest()
  local most, fields = floor, call('HGETALL', state)
  for i = 1, #fields, 2 do
    if string.find(fields[i], '^%d') then
      most = math.max(most, tonumber(fields[i + 1]))
    end
  end
  return most
end

-- survey() answers that, and the clock.
function ops.survey()
  return {NUMBERS, highest(), microseconds()}
end

-- let_in ends the sit-out.
local function let_in(new_floor, new_size)
  floor = math.max(floor, tonumber(new_floor))
  call('HSET', state, 'floor', floor, 'size', new_size)
  call('HDEL', state, 'since')
  since, size = false, new_size
end

-- admit(since, floor, longest)
function ops.admit(at)
  if since ~= tonumber(ARGV[at]) then
    return REFUSED
  end
  raise_longest(ARGV[at + 2])
  let_in(ARGV[at + 1], group_size)
  return OK
end
