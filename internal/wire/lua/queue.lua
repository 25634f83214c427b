-- The waiting queue. It is advice: it can delay a vote, and never causes one.
--
-- A name's queue is a sorted set of tickets, which sort by arrival. A ticket
-- counts only while its waiter keeps a key of its own alive.

local TICKET_LIFE = '700'

local function life_of(ticket)
  return prefix .. 'redfence:waiter:' .. ticket
end

-- head returns the earliest live ticket for a name, and the time it has left.
local function head(name)
  local queue = queue_of(name)
  while true do
    local ticket = call('ZRANGE', queue, '0', '0')[1]
    if not ticket then
      return nil
    end
    local left = call('PTTL', life_of(ticket))
    if left > 0 then
      return ticket, left
    end
    call('ZREM', queue, ticket)
  end
end

-- ahead is like head, but only for a waiter that came before this ticket.
local function ahead(name, ticket)
  local earliest, left = head(name)
  if earliest and (ticket == '' or earliest < ticket) then
    return earliest, left
  end
end

local function join(ticket, first, last)
  if ticket ~= '' then
    call('SET', life_of(ticket), '', 'PX', TICKET_LIFE)
    for i = first, last do
      local queue = queue_of(ARGV[i])
      call('ZADD', queue, '0', ticket)
      call('PEXPIRE', queue, TICKET_LIFE)
    end
  end
end

-- call_up tells a waiter that a name is free. A ticket ends with its client's
-- id. An ACL may deny the channel.
local function call_up(ticket, name)
  redis.pcall('PUBLISH', prefix .. 'redfence:wake:' .. string.sub(ticket, -16), ticket .. name)
end

-- wake tells the head of each free name's queue and of its semaphore's, unless that is `except`.
local function wake(except, first, last, gate)
  local outer = gate ~= '' and head(gate)
  for i = first, last do
    local ticket = head(ARGV[i])
    if (ticket or outer) and call('EXISTS', ARGV[i]) == 0 then
      if ticket and ticket ~= except then
        call_up(ticket, ARGV[i])
      end
      if outer and outer ~= except and outer ~= ticket then
        call_up(outer, ARGV[i])
      end
    end
  end
end

local function unlist(ticket, first, last)
  for i = first, ticket ~= '' and last or 0 do
    call('ZREM', queue_of(ARGV[i]), ticket)
  end
end

local function leave(ticket, first, last, gate)
  unlist(ticket, first, last)
  wake(ticket, first, last, gate)
  return OK
end

-- leave(ticket, gate, names...)
function ops.leave(at, last)
  local ticket, gate = ARGV[at], ARGV[at + 1]
  -- Two releases may have woken the same waiter, so the next one has to look too.
  local next = gate ~= '' and call('ZREM', queue_of(gate), ticket) == 1 and head(gate)
  if next then
    call_up(next, gate)
  end
  return leave(ticket, at + 2, last, '')
end

-- peek(ticket, names...) joins each name's queue, and lists the names that
-- this ticket could take now.
function ops.peek(at, last)
  if since then
    return SITS_OUT
  end
  local ticket, free = ARGV[at], {NUMBERS}
  for i = at + 1, last do
    if call('EXISTS', ARGV[i]) == 0 and not ahead(ARGV[i], ticket) then
      free[#free + 1] = i - at - 1
    end
  end
  pcall(join, ticket, at + 1, last)
  return free
end

-- yield(attempt, ticket, gate, names...) releases a failed attempt, whose waiter goes on waiting.
function ops.yield(at, last)
  local ticket, gate = ARGV[at + 1], ARGV[at + 2]
  delete(at + 3, last, ARGV[at])
  pcall(join, gate == '' and ticket or '', at + 3, last)
  pcall(wake, ticket, at + 3, last, gate)
  return OK
end
