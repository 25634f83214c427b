
-- The rules by which a name is granted and freed, for every path to them.
-- A lock is a string with a TTL: <attempt>:<vote>:<owner>.
-- Names are ARGV[first..last]. The counter of ARGV[i] is ARGV[i + shift].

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

-- note_ttl keeps `longest`, by which sit-outs are measured. A TTL that is above
-- some client's max TTL is listed by name, so that it counts only while it is in use.
local function note_ttl(ttl, name)
  ttl = tonumber(ttl)
  if ttl <= usual then
    return
  end
  if ttl > longest then
    call('HSET', state, 'longest', ttl)
    longest = ttl
  end
  if format == '1' then
    usual = ttl
  elseif ttl <= (tonumber(call('HGET', state, 'base') or 0) or 0) then
    usual = ttl
    redis.pcall('HSET', state, 'usual', ttl)
  elseif redis.pcall('ZADD', prefix .. 'redfence:long', '0', name) == 1 then
    local long = prefix .. 'redfence:long'
    local at = call('TIME')[2] % call('ZCARD', long)
    for _, other in ipairs(call('ZRANGE', long, at, at + 1)) do -- keeps the list short
      if other ~= name and redis.pcall('EXISTS', other) == 0 then
        call('ZREM', long, other)
      end
    end
  end
end

-- vote_of returns the vote that a counter gives once it has been raised. A
-- counter that makes no sense gives none, and makes the master sit out.
local function vote_of(counted)
  if type(counted) ~= 'number' or not (counted > 0 and counted % 1 == 0) then
    call('HDEL', state, 'floor') -- the next call finds it unsound
    return nil
  end
  local vote = counted > floor and counted or floor + 1
  if vote >= MAX_TOKEN then
    error({err = 'DAMAGED'})
  end
  return vote
end

-- grant gives a vote for names that are free, and returns it as a number and as
-- text. It stores the attempt's value with `set`, or else as the names' keys.
local function grant(attempt, ttl, owner, first, last, shift, set)
  if since then
    return SITS_OUT, SITS_OUT
  end
  local vote, counted = 0, 0
  for i = first, last do
    counted = redis.pcall('HINCRBY', state, ARGV[i + shift], '1')
    if type(counted) ~= 'number' and not find(counted.err, 'not an integer', 1, true) then
      error(counted)
    end
    local own = vote_of(counted)
    if not own then
      return SITS_OUT, SITS_OUT
    elseif own > vote then
      vote = own
    end
  end
  local text = string.format('%.0f', vote)
  if counted < vote or last > first then
    for i = first, last do
      call('HSET', state, ARGV[i + shift], text)
    end
  end
  note_ttl(ttl, ARGV[first])
  local value = attempt .. ':' .. text .. ':' .. owner
  for i = first, last do
    if set then
      set(ARGV[i], value, ttl)
    else
      call('SET', ARGV[i], value, 'PX', ttl)
    end
  end
  return vote, text
end

-- standing is the text that starts every reply.
local function standing()
  return id .. ' ' .. (member and format or '0') .. ' ' .. longest .. evicts
    .. (since and string.format('- %s %.0f', since, age) or mark or '-')
end
