-- The operations that find a key in place: a refused Acquire, Confirm, Extend and Inspect.

-- read returns a key's value, '' for a key of another type, or false.
local function read(name)
  local value = redis.pcall('GET', name)
  if type(value) ~= 'table' then
    return value
  end
  return call('EXISTS', name) == 1 and ''
end

local function vote_in(value)
  return tonumber(string.match(value, ':(%d+):'))
end

-- A renewed lease records its token here, since its votes may differ.
local function token_key(attempt)
  return prefix .. 'redfence:token:' .. attempt
end

local function held(index, name, value)
  return {HELD, index, string.sub(value, 1, 1100), call('PTTL', name)}
end

-- obstacle returns what keeps an attempt from a new vote, or nil.
local function obstacle(attempt, ticket, first, last, gate)
  local own, own_value, absent
  for i = first, last do
    local value = read(ARGV[i])
    if mine(value, attempt) then
      own, own_value = i, value
    elseif value then
      return held(i - first, ARGV[i], value)
    else
      absent = true
    end
  end
  if own and not absent then
    return vote_in(own_value) -- a repeated request changes nothing
  elseif own then
    return held(own - first, ARGV[own], own_value)
  end
  for i = first, last do
    local waiter, left = ahead(ARGV[i], ticket)
    if not waiter and gate ~= '' then
      waiter, left = ahead(gate, ticket)
    end
    if waiter then
      return {QUEUED, i - first, waiter, left}
    end
  end
end

-- refusal is the obstacle, with the waiter put into the queues or out of them.
-- A semaphore's waiter joins only once it has found no permit free.
local function refusal(attempt, ticket, first, last, gate)
  local answer = obstacle(attempt, ticket, first, last, gate)
  pcall(type(answer) == 'table' and gate == '' and join or unlist, ticket, first, last)
  return answer
end

-- confirm(attempt, token, owner, names..., counters...)
function ops.confirm(at, last)
  if since then
    return SITS_OUT
  end
  local attempt, token, owner, first = ARGV[at], ARGV[at + 1], ARGV[at + 2], at + 3
  local shift = (last - first + 1) / 2
  last = last - shift
  for i = first, last do
    local value = read(ARGV[i])
    if not mine(value, attempt) then
      return REFUSED
    end
    if vote_in(value) > tonumber(token) then
      return REFUSED
    end
  end
  for i = first, last do
    if tonumber(call('HGET', state, ARGV[i + shift]) or 0) < tonumber(token) then
      call('HSET', state, ARGV[i + shift], token)
    end
  end
  for i = first, last do
    call('SET', ARGV[i], attempt .. ':' .. token .. ':' .. owner, 'XX', 'KEEPTTL')
  end
  return OK
end

-- extend(attempt, ttl, token, owner, names...)
function ops.extend(at, last)
  if since then
    return SITS_OUT
  end
  local attempt, ttl, token, owner, first = ARGV[at], ARGV[at + 1], ARGV[at + 2], ARGV[at + 3], at + 4
  for i = first, last do
    local value = read(ARGV[i])
    if value and not mine(value, attempt) then
      return REFUSED
    end
  end
  raise_longest(ttl)
  local answer, keep = OK, tonumber(ttl)
  for i = first, last do
    local left = call('PTTL', ARGV[i])
    if left > tonumber(ttl) then
      keep = math.max(keep, left)
    elseif call('PEXPIRE', ARGV[i], ttl) == 0 then
      call('SET', ARGV[i], attempt .. ':' .. token .. ':' .. owner, 'PX', ttl)
      answer = REFILLED
    end
  end
  -- Only inspect reads this, so a full master may refuse it.
  redis.pcall('SET', token_key(attempt), token, 'PX', keep)
  return answer
end

-- retire(attempt, ticket, gate, names...) ends a lease that has been renewed.
function ops.retire(at, last)
  call('DEL', token_key(ARGV[at]))
  return ops.release(at, last)
end

-- inspect(name)
function ops.inspect(at)
  if since then
    return SITS_OUT
  end
  local name = ARGV[at]
  local value, waiters = read(name), head(name) and call('ZCARD', queue_of(name)) or 0
  if not value then
    return {NUMBERS, waiters, 0}
  end
  local answer = held(0, name, value)
  answer[5], answer[6] = waiters, tonumber(read(token_key(string.sub(value, 1, 32))) or 0) or 0
  return answer
end
