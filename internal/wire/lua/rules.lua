
-- The rules by which a name is granted and freed, for every path to them.
-- A lock is a string with a TTL: <attempt>:<vote>:<owner>.
-- Names are ARGV[first..last]. The counter of ARGV[i] is ARGV[i + shift].

local function queue_of(name)
  return prefix .. 'redfence:queue:' .. (prefix == '' and name or string.sub(name, #prefix + 1))
end

local function mine(value, attempt)
  return value and string.find(value, attempt, 1, true) == 1
end

-- unwanted reports in one call that nobody waits for the names or at their
-- gate and, if `free` is asked for, that nobody holds them. A permit's gate is
-- where its semaphore's waiters queue. Other names have ''.
local function unwanted(first, last, gate, free)
  if first == last and gate == '' then -- spares the table
    local name = ARGV[first]
    if free then
      return redis.pcall('EXISTS', queue_of(name), name) == 0
    end
    return redis.pcall('EXISTS', queue_of(name)) == 0
  end
  local keys, n = {}, 0
  if gate ~= '' then
    keys[1], n = queue_of(gate), 1
  end
  for i = first, last do
    n = n + 1
    keys[n] = queue_of(ARGV[i])
    if free then
      n = n + 1
      keys[n] = ARGV[i]
    end
  end
  return redis.pcall('EXISTS', unpack(keys)) == 0
end

local function raise_longest(ttl)
  if tonumber(ttl) > longest then
    call('HSET', state, 'longest', ttl)
    longest = tonumber(ttl)
  end
end

-- grant sets free names, and returns the vote as a number and as text.
local function grant(attempt, ttl, owner, first, last, shift)
  if since then
    return SITS_OUT, SITS_OUT
  end
  local vote, counted = floor + 1, 0
  for i = first, last do
    counted = call('HINCRBY', state, ARGV[i + shift], '1')
    if counted > vote then
      vote = counted
    end
  end
  local text = string.format('%.0f', vote)
  if counted < vote or last > first then
    for i = first, last do
      call('HSET', state, ARGV[i + shift], text)
    end
  end
  raise_longest(ttl)
  local value = attempt .. ':' .. text .. ':' .. owner
  for i = first, last do
    call('SET', ARGV[i], value, 'PX', ttl)
  end
  return vote, text
end
