-- The lock itself. A lock is a string with a TTL: <attempt>:<vote>:<owner>.

-- read returns a key's value, '' for a key of another type, or false.
local function read(name)
  local value = redis.pcall('GET', name)
  if type(value) ~= 'table' then
    return value
  end
  return call('EXISTS', name) == 1 and ''
end

local function mine(value, attempt)
  return value and string.sub(value, 1, #attempt) == attempt
end

local function vote_in(value)
  return tonumber(string.match(value, ':(%d+):'))
end

-- A renewed lease records its token here, since its votes may differ.
local function token_key(attempt)
  return prefix .. 'redfence:token:' .. attempt
end

local function raise_longest(ttl)
  if tonumber(ttl) > longest then
    call('HSET', state, 'longest', ttl)
    longest = tonumber(ttl)
  end
end

-- refusal returns why the names cannot be granted, or this attempt's stored
-- vote, or nil if they are free.
local function refusal(attempt, ticket, first, last)
  local own, others, vote = 0, 0, nil
  for i = first, last, 2 do
    local value = read(ARGV[i])
    if mine(value, attempt) then
      own, vote = i, vote_in(value)
    elseif value then
      return {HELD, (i - first) / 2, string.sub(value, 1, 1100), call('PTTL', ARGV[i])}
    else
      others = others + 1
    end
  end
  if vote and others == 0 then
    return vote -- a repeated request changes nothing
  elseif vote then
    return {HELD, (own - first) / 2, read(ARGV[own]) or '', call('PTTL', ARGV[own])}
  end
  for i = first, queues and last or 0, 2 do
    local waiter, left = ahead(ARGV[i], ticket)
    if waiter then
      return {QUEUED, (i - first) / 2, waiter, left}
    end
  end
end

-- acquire(attempt, ttl, owner, ticket, (name, counter)...)
function ops.acquire(at, last)
  if since then
    return SITS_OUT
  end
  local attempt, ttl, owner, ticket, first = ARGV[at], ARGV[at + 1], ARGV[at + 2], ARGV[at + 3], at + 4
  local answer = refusal(attempt, ticket, first, last)
  if type(answer) == 'table' then
    pcall(join, ticket, first, last, 2)
  end
  if answer then
    return answer
  end

  local vote = floor + 1
  local counted = 0
  for i = first, last, 2 do
    counted = call('HINCRBY', state, ARGV[i + 1], '1')
    if counted > vote then
      vote = counted
    end
  end
  if counted < vote or last - first > 1 then
    for i = first, last, 2 do
      call('HSET', state, ARGV[i + 1], vote)
    end
  end
  raise_longest(ttl)
  local value = format('%s:%d:', attempt, vote) .. owner
  for i = first, last, 2 do
    call('SET', ARGV[i], value, 'PX', ttl)
    if queues and ticket ~= '' then
      call('ZREM', queue_of(ARGV[i]), ticket)
    end
  end
  return vote
end

-- confirm(attempt, token, owner, (name, counter)...)
function ops.confirm(at, last)
  if since then
    return SITS_OUT
  end
  local attempt, token, owner, first = ARGV[at], ARGV[at + 1], ARGV[at + 2], at + 3
  for i = first, last, 2 do
    local value = read(ARGV[i])
    if not mine(value, attempt) then
      return REFUSED
    end
    if vote_in(value) > tonumber(token) then
      return REFUSED
    end
  end
  for i = first, last, 2 do
    if tonumber(call('HGET', state, ARGV[i + 1]) or 0) < tonumber(token) then
      call('HSET', state, ARGV[i + 1], token)
    end
  end
  for i = first, last, 2 do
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

local function delete(attempt, first, last)
  local answer = OK
  for i = first, last do
    if mine(read(ARGV[i]), attempt) then
      call('DEL', ARGV[i])
    else
      answer = since and SITS_OUT or REFUSED
    end
  end
  return answer
end

-- release(attempt, ticket, names...) ends a lease.
function ops.release(at, last)
  local answer = delete(ARGV[at], at + 2, last)
  if queues then
    pcall(ops.leave, at + 1, last)
  end
  return answer
end

-- retire(attempt, ticket, names...) ends a lease that has been renewed.
function ops.retire(at, last)
  call('DEL', token_key(ARGV[at]))
  return ops.release(at, last)
end

-- yield(attempt, ticket, names...) ends a failed attempt, whose waiter goes on waiting.
function ops.yield(at, last)
  local answer = delete(ARGV[at], at + 2, last)
  pcall(join, ARGV[at + 1], at + 2, last, 1)
  if queues then
    pcall(wake, ARGV[at + 1], at + 2, last)
  end
  return answer
end

-- inspect(name)
function ops.inspect(at)
  if since then
    return SITS_OUT
  end
  local name = ARGV[at]
  local value, waiters = read(name), head(name) and call('ZCARD', queue_of(name)) or 0
  if not value then
    return {NUMBERS, waiters}
  end
  local token = tonumber(read(token_key(string.sub(value, 1, 32))) or 0) or 0
  return {HELD, 0, string.sub(value, 1, 1100), call('PTTL', name), waiters, token}
end
