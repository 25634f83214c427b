
-- The operations that find a key in place: a refused Acquire, Confirm and Extend.

local function held(index, name, value, left)
  return {HELD, index, string.sub(value, 1, 1100), left or call('PTTL', name)}
end

-- obstacle returns what keeps an attempt from a new vote, or nil.
local function obstacle(attempt, ticket, first, last, gate)
  local own, own_value, absent
  for i = first, last do
    local value, left = read_for(attempt, ARGV[i])
    if not value and is_reader(attempt) and is_full(ARGV[i]) then
      value, left = any_reader(ARGV[i])
    end
    if mine(value, attempt) then
      own, own_value = i, value
    elseif value then
      return held(i - first, ARGV[i], value, left)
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
    local waiter, left = ahead(ARGV[i], ticket, is_reader(attempt))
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
    local value = read_for(attempt, ARGV[i])
    if not mine(value, attempt) then
      return REFUSED
    end
    if vote_in(value) > tonumber(token) then
      return REFUSED
    end
  end
  for i = first, last do
    if tonumber(call('HGET', state, ARGV[i + shift]) or 0) < tonumber(token) then -- fails on a damaged counter
      call('HSET', state, ARGV[i + shift], token)
    end
  end
  for i = first, last do
    write(ARGV[i], attempt .. ':' .. token .. ':' .. owner, time_left(attempt, ARGV[i]))
  end
  return OK
end

local function extend(attempt, ttl, token, owner, first, last)
  if since then
    return SITS_OUT
  end
  for i = first, last do
    local value = read_for(attempt, ARGV[i])
    if value and not mine(value, attempt) then
      return REFUSED
    end
  end
  note_ttl(ttl, ARGV[first])
  local answer, keep = OK, tonumber(ttl)
  for i = first, last do
    local left = time_left(attempt, ARGV[i])
    if left > tonumber(ttl) then
      keep = math.max(keep, left)
    elseif left == -2 then
      write(ARGV[i], attempt .. ':' .. token .. ':' .. owner, ttl)
      answer = REFILLED
    else
      set_time_left(attempt, ARGV[i], ttl)
    end
  end
  -- Only inspect reads this, so a full master may refuse it.
  redis.pcall('SET', token_key(attempt), token, 'PX', keep)
  return answer
end

-- extend(attempt, ttl, token, owner, names...)
function ops.extend(at, last)
  return extend(ARGV[at], ARGV[at + 1], ARGV[at + 2], ARGV[at + 3], at + 4, last)
end

-- extend_each(ttl, owner, names..., attempts..., tokens...) answers a list, or OK for all.
function ops.extend_each(at, last)
  local count, answers, all = (last - at - 1) / 3, {}, OK
  for n = 1, count do
    local i = at + 1 + n
    answers[n] = outcome(pcall(extend, ARGV[i + count], ARGV[at], ARGV[i + 2 * count], ARGV[at + 1], i, i))
    all = answers[n] == OK and all
  end
  return all or answers
end

-- retire(attempt, ticket, gate, names...) ends a lease that has been renewed.
function ops.retire(at, last)
  call('DEL', token_key(ARGV[at]))
  return ops.release(at, last)
end

-- linger(attempt, ticket, gate, ttl, names...) ends a lease whose names stay taken for ttl.
function ops.linger(at, last)
  local attempt, answer = ARGV[at], since and SITS_OUT or REFUSED
  for i = at + 4, last do
    if mine(read_for(attempt, ARGV[i]), attempt) then
      set_time_left(attempt, ARGV[i], ARGV[at + 3])
      pcall(rouse, ARGV[i])
      answer = OK
    end
  end
  pcall(unlist, ARGV[at + 1], at + 4, last)
  return answer
end
